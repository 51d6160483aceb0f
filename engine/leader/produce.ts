import { asLogError, LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { BrokerId, Head } from "../../shared/protocol/head.ts";
import type { Produced, ProduceOutcome, ProduceRequest } from "../../shared/protocol/produce.ts";
import { type Appended, decideProduce, type ProduceTerms, refusalOf } from "../../shared/protocol/produce.ts";
import { backOff } from "../../shared/retry.ts";
import { needsFormat2 } from "../../shared/store/table/cluster-format.ts";
import { appendEntry, readHead, rememberedHead } from "../../shared/store/table/heads.ts";
import { newToken } from "../../shared/store/table/tokens.ts";
import { attempt, StoreError } from "../../shared/store-error.ts";
import { Deadline, timedOut } from "../../shared/waiting.ts";
import { finishPending } from "../isr/membership.ts";
import { awaitCommit } from "./commit-wait.ts";
import { FullTailWait, spill, spillIfDue } from "./spill.ts";
import { TokenSearch } from "./token-search.ts";
import type { Upload } from "./upload.ts";
import { electOrRefuse } from "./upload-failures.ts";
import { Uploader } from "./uploader.ts";

/** A round ends in the answer, or in a reason to decide again: with a newer head in hand, or after reading one. */
type RoundOutcome = Produced | Readonly<{ kind: "newHead"; head: Head } | { kind: "readAgain" }>;

const readAgain = { kind: "readAgain" } as const;

/** Most rounds end in a race that another producer has won, so the partition as a whole moves on. */
const roundsMax = 500;
/** With the pauses between them, about three seconds of a store failing outright. */
const failuresMax = 9;

/** A slice of a pack that is already on its way, and the head that it was sent by. */
export type Packed = Readonly<{ head: Head; upload: Upload }>;

/** One request's own append. Without a token it draws one, for its own retries. */
export async function produce(ctx: Context, request: ProduceRequest, packed?: Packed): Promise<ProduceOutcome> {
  if (request.sequence || request.marker)
    return { kind: "failed", error: needsFormat2("an idempotent producer").with({ written: "no" }) };
  return new ProduceAttempt(ctx, request).run(packed);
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

  async run(packed: Packed | undefined): Promise<ProduceOutcome> {
    const guess = packed?.head ?? rememberedHead(this.#ctx, this.#request.id);
    if (guess && guess.leader !== null && !refusalOf(guess, this.#terms))
      this.#uploader.startEarly(guess, packed?.upload);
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
    const { objectId, position, time, epoch } = upload;
    const claims = [{ kind: "token", token: this.#token, digest, offsetDelta: 0, count } as const];
    const entry = { objectId, position, claims, count, bytes: payload.bytes.length, time, maxTimestamp, holders };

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
