import { asLogError, LogError, partitionOffline } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import { attempt, StoreError } from "../../shared/ports/store-error.ts";
import { type BrokerId, type Head, hasQuorum, type PartitionId } from "../../shared/protocol/head.ts";
import { appendEntry, readHead, rememberedHead } from "../../shared/store/heads.ts";
import { newToken, type TokenRecord } from "../../shared/store/tokens.ts";
import { backOff, Deadline, timedOut, within } from "../../shared/waiting.ts";
import { Liveness } from "../controller/liveness.ts";
import { electIfNeeded, finishPending } from "../controller/membership.ts";
import { awaitCommit, notEnoughReplicas } from "./commit-wait.ts";
import type { Payload } from "./payload.ts";
import { spill } from "./spill.ts";
import { TokenSearch } from "./token-search.ts";
import { type Copies, holdersOf, isUsable, startUpload, type Upload } from "./upload.ts";
import { dropFailedFollowers, replaceFailedLeader } from "./upload-failures.ts";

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

/** An upload, and how many of its copies the request has waited for so far. */
type Sent = Readonly<{ stored: Upload; waitedFor: "none" | "allButOne" | "all" }>;

/** Most rounds end in a race that another producer has won, so the partition as a whole moves on. */
const roundsMax = 500;
/** With the pauses between them, about three seconds of a store failing outright. */
const failuresMax = 9;
/** Without an append for this long, a partition is unlikely to spill during one upload. */
const quietAfterMs = 1_000;
/** About what a spill takes, so one that began after a look this recent is unlikely to have ended. */
const lookIsFreshMs = 30;
const spillWaitMs = 1_000;
/** About a tenth of a second in all, which is several times what a spill takes. */
const fullTailWaitsMax = 4;

export async function produce(ctx: Context, request: ProduceRequest): Promise<ProduceOutcome> {
  const production = new Production(ctx, request);
  try {
    return await production.run();
  } catch (error) {
    const refusal = asLogError(error);
    // An append that expects an offset cannot land once the log has been seen to end elsewhere.
    const written = production.mayBeWritten && refusal.code !== "OFFSET_MISMATCH" ? "maybe" : "no";
    return { kind: "failed", error: refusal.with({ written }) };
  }
}

/** One request's way into the log. Any round may fail or lose a race; the next begins by looking for the token. */
class Production {
  readonly #ctx: Context;
  readonly #request: ProduceRequest;
  readonly #token: string;
  readonly #search: TokenSearch;
  readonly #deadline: Deadline;
  /** An append has been sent and not definitely refused, so it may land at any time. */
  #hasAppended = false;
  #wasFound = false;
  #isOver = false;
  #sent: Sent | undefined;
  /** The log's end when this function last saw the partition, before this request. */
  #rememberedEnd: number | undefined;
  #fullTail: Readonly<{ start: number; waits: number }> | undefined;

  constructor(ctx: Context, request: ProduceRequest) {
    this.#ctx = ctx;
    this.#request = request;
    this.#token = request.token ?? newToken(ctx);
    this.#search = new TokenSearch(ctx, this.#token);
    this.#deadline = new Deadline(ctx.clock, request.timeoutMs);
  }

  get mayBeWritten(): boolean {
    return this.#hasAppended || this.#wasFound;
  }

  async run(): Promise<Produced> {
    this.#uploadAhead();
    const produced = await this.#deadline.race(this.#rounds());
    this.#isOver = true;
    if (produced === timedOut) throw this.#timeout();
    return produced;
  }

  /** Starts the upload beside the first look. If the guess was wrong, the object is garbage and nothing more. */
  #uploadAhead(): void {
    const guess = rememberedHead(this.#ctx, this.#request.id);
    if (!guess || guess.leader === null || this.#refusal(guess)) return;
    this.#rememberedEnd = guess.logEnd;
    this.#sent = this.#startUpload(guess);
  }

  async #rounds(): Promise<Produced> {
    let known: Head | undefined;
    let failures = 0;
    for (let round = 0; round < roundsMax && !this.#isOver; round++) {
      const result: Produced | Head | StoreError | undefined = await attempt(this.#round(known));
      if (result instanceof StoreError) {
        if (++failures >= failuresMax) throw result;
        await backOff(this.#ctx, failures);
        known = undefined;
      } else if (result && "kind" in result) return result;
      else known = result;
    }
    throw this.#timeout();
  }

  /** The answer, or else the newest head if one was seen on the way. */
  async #round(known: Head | undefined): Promise<Produced | Head | undefined> {
    const ctx = this.#ctx;
    const head = known ?? (await readHead(ctx, this.#request.id));
    if (head.pending) return finishPending(ctx, head);

    const found = await this.#search.findIn(head, this.#request.token === undefined && !this.#hasAppended);
    if (found) return this.#answer(head, found);

    if (head.leader === null) return this.#electOrRefuse(head);
    const refusal = this.#refusal(head);
    if (refusal) throw refusal;
    if (head.tail.length >= ctx.tuning.tailEntriesMax) return this.#makeRoom(head);

    const sent = this.#sent && isUsable(this.#sent.stored, head) ? this.#sent : this.#startUpload(head);
    return this.#appendWhenStored(head, head.leader, sent);
  }

  async #appendWhenStored(head: Head, leader: BrokerId, { stored, waitedFor }: Sent) {
    const ctx = this.#ctx;
    if (waitedFor === "none" && stored.allButOne && this.#isBusy(head)) {
      // This look will be stale by the end of the upload. The next one runs beside the slowest copy.
      this.#sent = { stored, waitedFor: "allButOne" };
      return stored.allButOne.then(() => undefined);
    }
    if (waitedFor === "all") return this.#append(head, stored, await stored.copies);

    const lookGoesStale = new Deadline(ctx.clock, lookIsFreshMs);
    this.#sent = undefined;
    const copies = await stored.copies;
    if (!holdersOf(copies).includes(leader)) return replaceFailedLeader(ctx, head, copies);
    this.#sent = { stored, waitedFor: "all" };
    // Before the append, so that a request which leaves too few replicas is refused with nothing written.
    const shrunk = await dropFailedFollowers(ctx, head, copies);
    if (shrunk !== head) return shrunk;
    // On a busy partition the tail has spilled since a stale look, and an append would only pay to be refused.
    return lookGoesStale.passed && this.#isBusy(head) ? undefined : this.#append(head, stored, copies);
  }

  #refusal(head: Head): LogError | undefined {
    const { expectedOffset, acks } = this.#request;
    if (expectedOffset !== undefined && expectedOffset !== head.logEnd) {
      const detail = `the log ends at offset ${head.logEnd}, not at the expected ${expectedOffset}`;
      return new LogError("OFFSET_MISMATCH", detail, { logEndOffset: head.logEnd });
    }
    return acks === "all" && !hasQuorum(head) ? notEnoughReplicas(head, this.mayBeWritten) : undefined;
  }

  async #electOrRefuse(head: Head): Promise<Head> {
    const elected = await electIfNeeded(this.#ctx, head, new Liveness(this.#ctx));
    if (elected.version !== head.version) return elected;
    throw partitionOffline();
  }

  /** Whoever filled the tail is most likely spilling it, and a herd of helpers would pay for the same items many times. */
  async #makeRoom(head: Head): Promise<Head | undefined> {
    const waits = this.#fullTail?.start === head.tailStart ? this.#fullTail.waits + 1 : 1;
    // Full again after a spill: the item's write limit binds, and refused appends only use more of it.
    const isSaturated = waits === 1 && this.#fullTail !== undefined;
    this.#fullTail = { start: head.tailStart, waits };
    if (waits > fullTailWaitsMax) return spill(this.#ctx, head);
    await backOff(this.#ctx, isSaturated ? fullTailWaitsMax : waits - 1);
    return undefined;
  }

  #startUpload(head: Head): Sent {
    const { payload, acks } = this.#request;
    return { stored: startUpload(this.#ctx, head, payload.bytes, acks === "all", this.#deadline), waitedFor: "none" };
  }

  #isBusy(head: Head): boolean {
    const newest = head.tail.at(-1);
    return head.logEnd !== this.#rememberedEnd && (!newest || this.#ctx.clock.now() - newest.time < quietAfterMs);
  }

  async #append(head: Head, stored: Upload, copies: Copies): Promise<Produced | Head | undefined> {
    const ctx = this.#ctx;
    const { id, payload, expectedOffset } = this.#request;
    const { count, digest, maxTimestamp } = payload;
    const { objectId, time, epoch } = stored;
    const [token, bytes, holders] = [this.#token, payload.bytes.length, holdersOf(copies)];
    const entry = { objectId, token, digest, count, bytes, time, maxTimestamp, holders };
    // The caller has been told by now whether anything may have been written.
    if (this.#isOver) return undefined;

    const hadAppended = this.#hasAppended;
    this.#hasAppended = true;
    const written = await attempt(appendEntry(ctx, id, { entry, epoch, tokenClearTo: head.logEnd, expectedOffset }));
    const hadNoEffect = written instanceof StoreError ? written.failure !== "unknown" : !written.applied;
    if (hadNoEffect) this.#hasAppended = hadAppended;
    if (written instanceof StoreError) throw written;
    if (!written.applied) return written.head;

    const position = { epoch, offset: written.head.logEnd - count, count, digest };
    const mustSpill = written.head.tail.length % ctx.tuning.spillAtEntries === 0;
    // A spill that fails or dawdles is left to whoever finds the tail full.
    const spilled =
      mustSpill &&
      within(ctx.clock, Math.min(spillWaitMs, this.#deadline.remainingMs / 2), attempt(spill(ctx, written.head)));
    const [answer] = await Promise.all([this.#answer(written.head, position), spilled]);
    return answer;
  }

  /** Undefined when an election has cut the entry, so that the request starts over. */
  async #answer(head: Head, found: TokenRecord): Promise<Produced | undefined> {
    const { id, payload, acks } = this.#request;
    const { offset: baseOffset, count, epoch: leaderEpoch } = found;
    if (found.digest !== payload.digest) {
      const detail = `this key was used for other records, which went to offset ${baseOffset} of partition ${id.partition}`;
      throw new LogError("IDEMPOTENCY_KEY_REUSED", detail, { partition: id.partition, baseOffset });
    }
    this.#wasFound = true;
    if (acks === "all" && (await awaitCommit(this.#ctx, head, found, this.#deadline)) === "cut") return undefined;
    return { kind: "written", baseOffset, count, leaderEpoch, duplicate: !this.#hasAppended };
  }

  #timeout(): LogError {
    return new LogError("REQUEST_TIMED_OUT", `the request did not finish within ${this.#request.timeoutMs} ms`);
  }
}
