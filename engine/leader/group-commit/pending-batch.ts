import type { LogError } from "../../../shared/errors.ts";
import type { Context } from "../../../shared/ports/context.ts";
import type { Head, Position } from "../../../shared/protocol/head.ts";
import type { ProduceOutcome, ProduceRequest, TokenLookup } from "../../../shared/protocol/produce.ts";
import type { Transaction } from "../../../shared/protocol/transaction.ts";
import { Deadline } from "../../../shared/waiting.ts";
import { TokenSearch } from "../token-search.ts";

/** One request's records for one partition, from their arrival until they are answered. */
export class PendingBatch {
  readonly request: ProduceRequest;
  /** Rises with each batch that its partition's writer takes. */
  readonly arrival: number;
  readonly deadline: Deadline;
  readonly search: TokenSearch | undefined;
  readonly outcome: Promise<ProduceOutcome>;
  /** What the last search found. */
  lookup: TokenLookup = { kind: "absent" };
  /** Its transaction's item, and the head that was read before it. */
  item: Transaction | undefined;
  itemHead: Head | undefined;
  /** `byUs`: an append has been sent and not definitely refused, so it may land at any time. */
  written: "no" | "byEarlierRequest" | "byUs" = "no";
  isAnswered = false;
  #resolve: (outcome: ProduceOutcome | Promise<never>) => void = () => {};

  constructor(ctx: Context, request: ProduceRequest, arrival: number) {
    this.request = request;
    this.arrival = arrival;
    this.deadline = new Deadline(ctx.clock, request.timeoutMs);
    this.search = request.token === undefined ? undefined : new TokenSearch(ctx, request.token);
    this.outcome = new Promise((resolve) => {
      this.#resolve = resolve;
    });
  }

  get bytes(): number {
    return this.request.payload.bytes.length;
  }

  get mayBeWritten(): boolean {
    return this.written !== "no";
  }

  succeed({ epoch, offset }: Position): void {
    const { count } = this.request.payload;
    this.answer({ kind: "written", baseOffset: offset, count, leaderEpoch: epoch, duplicate: this.written !== "byUs" });
  }

  /** `mayYetLand`: it is in a slice that others still wait for. */
  fail(error: LogError, mayYetLand = false): void {
    // A batch that expects an offset cannot land once the log has been seen to end elsewhere.
    const mayBeWritten = mayYetLand || (this.written !== "no" && error.code !== "OFFSET_MISMATCH");
    this.answer({ kind: "failed", error: error.with({ written: mayBeWritten ? "maybe" : "no" }) });
  }

  /** A bug, which the caller must hear of as one. */
  abort(bug: unknown): void {
    if (!this.isAnswered) this.#resolve(Promise.reject(bug));
    this.isAnswered = true;
  }

  /** Only the first answer counts. */
  answer(outcome: ProduceOutcome): void {
    this.isAnswered = true;
    this.#resolve(outcome);
  }
}

export const unanswered = (batches: Iterable<PendingBatch>): PendingBatch[] =>
  [...batches].filter((batch) => !batch.isAnswered);
