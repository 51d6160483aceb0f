import { asLogError, LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { BrokerId, Head, PartitionId } from "../../shared/protocol/head.ts";
import { type Appended, decideProduce, type ProduceTerms, refusalOf } from "../../shared/protocol/produce.ts";
import { backOff } from "../../shared/retry.ts";
import { appendEntry, readHead, rememberedHead } from "../../shared/store/table/heads.ts";
import { newToken } from "../../shared/store/table/tokens.ts";
import { attempt, StoreError } from "../../shared/store-error.ts";
import { Deadline, timedOut } from "../../shared/waiting.ts";
import { finishPending } from "../isr/membership.ts";
import { awaitCommit } from "./commit-wait.ts";
import type { Payload } from "./payload.ts";
import { FullTailWait, spill, spillIfDue } from "./spill.ts";
import { TokenSearch } from "./token-search.ts";
import type { Upload } from "./upload.ts";
import { electOrRefuse } from "./upload-failures.ts";
import { Uploader } from "./uploader.ts";

export type ProduceRequest = Readonly<{
  id: PartitionId;
  payload: Payload;
  acks: 1 | "all";
  /** From the idempotency key. Without one the request gets a token of its own, for its own retries. */
  token?: string;
  expectedOffset?: number;
  timeoutMs: number;
}>;

export type Produced = Readonly<{
  kind: "written";
  baseOffset: number;
  count: number;
  leaderEpoch: number;
  duplicate: boolean;
}>;

export type ProduceOutcome = Produced | Readonly<{ kind: "failed"; error: LogError }>;

/** A round ends in the answer, or in a reason to decide again: with a newer head in hand, or after reading one. */
type RoundOutcome = Produced | Readonly<{ kind: "newHead"; head: Head } | { kind: "readAgain" }>;

const readAgain = { kind: "readAgain" } as const;

/** Most rounds end in a race that another producer has won, so the partition as a whole moves on. */
const roundsMax = 500;
/** With the pauses between them, about three seconds of a store failing outright. */
const failuresMax = 9;

export function produce(ctx: Context, request: ProduceRequest): Promise<ProduceOutcome> {
  return new ProduceAttempt(ctx, request).run();
}

/** Carries out what `decideProduce` says. Any round may fail or lose a race; the next looks for the token again. */
class ProduceAttempt {
  readonly #ctx: Context;
  readonly #request: ProduceRequest;
  readonly #token: string;
  readonly #deadline: Deadline;
  readonly #search: TokenSearch;
  readonly #uploader: Uploader;
  readonly #fullTail = new FullTailWait();
  /** `byUs`: an append has been sent and not definitely refused, so it may land at any time. */
  #written: "no" | "byEarlierRequest" | "byUs" = "no";
  /** The caller has its answer, and may have been told that nothing was written. */
  #isAnswered = false;

  constructor(ctx: Context, request: ProduceRequest) {
    this.#ctx = ctx;
    this.#request = request;
    this.#token = request.token ?? newToken(ctx);
    this.#deadline = new Deadline(ctx.clock, request.timeoutMs);
    this.#search = new TokenSearch(ctx, this.#token);
    this.#uploader = new Uploader(ctx, request.payload.bytes, request.acks === "all", this.#deadline);
  }

  async run(): Promise<ProduceOutcome> {
    const guess = rememberedHead(this.#ctx, this.#request.id);
    if (guess && guess.leader !== null && !refusalOf(guess, this.#terms)) this.#uploader.startEarly(guess);
    const raced = await this.#deadline.race(this.#rounds()).catch(asLogError);
    this.#isAnswered = true;
    const result = raced === timedOut ? this.#timeout() : raced;
    if (!(result instanceof LogError)) return result;
    // An append that expects an offset cannot land once the log has been seen to end elsewhere.
    const written = this.#written !== "no" && result.code !== "OFFSET_MISMATCH" ? "maybe" : "no";
    return { kind: "failed", error: result.with({ written }) };
  }

  get #terms(): ProduceTerms {
    const { acks, payload, expectedOffset } = this.#request;
    return { acks, digest: payload.digest, expectedOffset, mayBeWritten: this.#written !== "no" };
  }

  async #rounds(): Promise<Produced> {
    let outcome: RoundOutcome | StoreError = readAgain;
    let failures = 0;
    for (let round = 0; round < roundsMax && !this.#isAnswered; round++) {
      const known: Head | undefined = "head" in outcome ? outcome.head : undefined;
      outcome = await attempt(this.#round(known));
      if (outcome instanceof StoreError) {
        if (++failures >= failuresMax) throw outcome;
        await backOff(this.#ctx, failures);
      } else if (outcome.kind === "written") return outcome;
    }
    throw this.#timeout();
  }

  async #round(known: Head | undefined): Promise<RoundOutcome> {
    const ctx = this.#ctx;
    const head = known ?? (await readHead(ctx, this.#request.id));
    if (head.pending) return { kind: "newHead", head: await finishPending(ctx, head) };

    const token = await this.#search.findIn(head, this.#request.token === undefined && this.#written === "no");
    const step = decideProduce(head, token, this.#terms, ctx.tuning.tailEntriesMax);
    switch (step.kind) {
      case "answer":
        if (this.#written === "no") this.#written = "byEarlierRequest";
        return this.#answer(head, step.at);
      case "refuse":
        throw step.error;
      case "elect":
        return { kind: "newHead", head: await electOrRefuse(ctx, head) };
      case "spill":
        return { kind: "newHead", head: await spill(ctx, head) };
      case "waitForRoom":
        await this.#fullTail.next(ctx, head);
        return readAgain;
      case "append": {
        const outcome = await this.#uploader.storeFor(head, step.leader);
        return outcome.kind === "stored" ? this.#append(head, outcome.upload, outcome.holders) : outcome;
      }
    }
  }

  async #append(head: Head, upload: Upload, holders: readonly BrokerId[]): Promise<RoundOutcome> {
    if (this.#isAnswered) return readAgain;
    const ctx = this.#ctx;
    const { payload, expectedOffset } = this.#request;
    const { count, digest, maxTimestamp } = payload;
    const { objectId, time, epoch } = upload;
    const [token, bytes] = [this.#token, payload.bytes.length];
    const entry = { objectId, token, digest, count, bytes, time, maxTimestamp, holders };

    const writtenBefore = this.#written;
    this.#written = "byUs";
    const result = await attempt(appendEntry(ctx, { entry, basis: head, expectedOffset }));
    const hadNoEffect = result instanceof StoreError ? result.failure !== "unknown" : !result.applied;
    if (hadNoEffect) this.#written = writtenBefore;
    if (result instanceof StoreError) throw result;
    if (!result.applied) return { kind: "newHead", head: result.head };

    const at = { epoch, offset: result.head.logEnd - count, count, digest };
    const spilled = spillIfDue(ctx, result.head, this.#deadline);
    const [outcome] = await Promise.all([this.#answer(result.head, at), spilled]);
    return outcome;
  }

  /** If an election truncates the entry before it commits, the request starts over. */
  async #answer(head: Head, at: Appended): Promise<RoundOutcome> {
    if (this.#request.acks === "all" && (await awaitCommit(this.#ctx, head, at, this.#deadline)) === "truncated") {
      return readAgain;
    }
    const duplicate = this.#written !== "byUs";
    return { kind: "written", baseOffset: at.offset, count: at.count, leaderEpoch: at.epoch, duplicate };
  }

  #timeout(): LogError {
    return new LogError("REQUEST_TIMED_OUT", `the request did not finish within ${this.#request.timeoutMs} ms`);
  }
}
