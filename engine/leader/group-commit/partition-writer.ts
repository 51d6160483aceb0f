import { asLogError, LogError } from "../../../shared/errors.ts";
import { concatBytes } from "../../../shared/kafka/bytes.ts";
import { limits } from "../../../shared/limits.ts";
import type { Context } from "../../../shared/ports/context.ts";
import { epochAt } from "../../../shared/protocol/epoch-history.ts";
import { type Head, isAboveFloor, type PartitionId, type Position } from "../../../shared/protocol/head.ts";
import type { Verdict } from "../../../shared/protocol/judge.ts";
import { Judge, type JudgedLog } from "../../../shared/protocol/judge.ts";
import type { ProduceOutcome, ProduceRequest } from "../../../shared/protocol/produce.ts";
import { notWritten } from "../../../shared/protocol/produce.ts";
import { backOff } from "../../../shared/retry.ts";
import { rememberSlice } from "../../../shared/store/objects/active.ts";
import { newestFormat } from "../../../shared/store/table/cluster-format.ts";
import { appendJudged } from "../../../shared/store/table/heads.ts";
import { StaleHead } from "../../../shared/store/table/pages.ts";
import { attempt, StoreError } from "../../../shared/store-error.ts";
import { Deadline, sleep } from "../../../shared/waiting.ts";
import { heal } from "../heal.ts";
import { produce } from "../produce.ts";
import { hasRoom, isSpillDue, spill } from "../spill.ts";
import { holdersOf, isUsable, type Upload, type UploadRequest } from "../upload.ts";
import { dropFailedFollowers, replaceFailedLeader } from "../upload-failures.ts";
import { EvidenceReader, StateUnavailable } from "./evidence.ts";
import { HeadTracker } from "./head-tracker.ts";
import { PendingBatch, unanswered } from "./pending-batch.ts";
import { Pipeline } from "./pipeline.ts";
import { countThatFit, entryOf, fateOf, hasMarkers, markerSlice, type Slice, verdictOnMarker } from "./slice.ts";
import { Uncommitted } from "./uncommitted.ts";

/** A slice that is about to be uploaded. `begin` must be called before anything else can run. */
export type NextSlice = UploadRequest & Readonly<{ begin(upload: Upload): void }>;

/** Enough to cover an upload that takes several windows. */
const slicesInFlightMax = 8;
/** A step may wait for nothing, and deadlines pass only when the event loop gets a turn. */
const stepsBetweenRests = 1_000;
const producesAtOnce = 64;
/** With the pauses between them, about three seconds of a store failing outright. */
const failuresMax = 9;
/** A head older than this is read again during the upload, so that the append is unlikely to be refused. */
const headIsFreshMs = 2_000;
/** After meeting another writer, the head is read before each append for this long. A refused write costs ten reads. */
const contendedForMs = 10_000;

/**
 * Takes one partition's batches into the log in their order of arrival. One loop does all that changes the pipeline's
 * order, a step at a time. Uploads, spills and the wait for followers run beside it, and only bring it newer heads.
 */
export class PartitionWriter {
  readonly #ctx: Context;
  readonly #onChange: () => void;
  readonly #pipeline: Pipeline;
  readonly #heads: HeadTracker;
  readonly #uncommitted: Uncommitted;
  readonly #evidence: EvidenceReader;
  /** The judge that has admitted all that is in the pipeline, for as long as the log stays as it saw it. */
  #guess: Readonly<{ log: JudgedLog; judge: Judge }> | undefined;
  #spilling: Promise<unknown> | undefined;
  #isRunning = false;
  /** An election has truncated batches, or made an upload useless. */
  #mustStartOver = false;
  #failures = 0;
  #contendedUntil = 0;

  /** `onChange` is told when there may be a slice to take. */
  constructor(ctx: Context, id: PartitionId, onChange: () => void) {
    this.#ctx = ctx;
    this.#onChange = onChange;
    this.#evidence = new EvidenceReader(ctx);
    this.#pipeline = new Pipeline(ctx);
    this.#heads = new HeadTracker(ctx, id, (head) => this.#settle(head));
    this.#uncommitted = new Uncommitted(ctx, { heads: this.#heads, fail: (...args) => this.#pipeline.fail(...args) });
  }

  /** The bytes that are ready for the next pack, or 0 if this partition cannot begin another slice. */
  get readyBytes(): number {
    return this.#pipeline.slices.length < slicesInFlightMax ? this.#pipeline.readyBytes : 0;
  }

  get isJudging(): boolean {
    return this.#pipeline.unjudged.length > 0;
  }

  get isIdle(): boolean {
    return !this.#isRunning && this.#pipeline.slices.length === 0 && this.#pipeline.open.length === 0;
  }

  /** Settles when the spill that is under way, if any, has ended. */
  get spilled(): Promise<unknown> | undefined {
    return this.#spilling;
  }

  /** With `refusal` the batch is not taken, and fails at once. */
  append(request: ProduceRequest, refusal?: LogError): Promise<ProduceOutcome> {
    const batch = new PendingBatch(this.#ctx, request, this.#heads.nextArrival());
    if (refusal) {
      this.#pipeline.refuse(batch, refusal);
      this.#onChange();
    } else {
      this.#pipeline.add(batch);
      this.#wake();
    }
    return batch.outcome;
  }

  takeSlice(): NextSlice | undefined {
    const head = this.#heads.newest;
    if (!head || this.readyBytes === 0) return undefined;
    const batches = this.#pipeline.takeReady((ready) => countThatFit(ready, limits.storedBatchBytesMax));
    if (batches.length === 0) {
      this.#startOverIfEmpty();
      return undefined;
    }
    const parts = batches.map(({ request }) => request.payload.bytes);
    const bytes = (parts.length === 1 && parts[0]) || concatBytes(parts);
    const longestMs = batches.reduce((most, batch) => Math.max(most, batch.deadline.remainingMs), 0);
    const followers = batches.some(({ request }) => request.acks === "all") ? "all" : "briefly";
    const begin = (upload: Upload) => {
      const slice: Slice = { batches, upload };
      this.#pipeline.slices.push(slice);
      rememberSlice(this.#ctx, head.id, upload.objectId, bytes);
      if (this.#heads.ageMs > headIsFreshMs) void this.#checkUpload(upload);
      upload.copies.then(
        (copies) => {
          slice.copies = copies;
          if (this.#ctx.clock.now() < this.#contendedUntil) this.#heads.invalidate();
          this.#wake();
        },
        (bug) => this.#giveUp(bug),
      );
    };
    return { head, bytes, followers, deadline: new Deadline(this.#ctx.clock, longestMs), begin };
  }

  /** An upload by an old head may wait for a leader that hangs, and was replaced long ago. */
  async #checkUpload(upload: Upload): Promise<void> {
    const head = await this.#heads.read().catch(() => this.#heads.invalidate());
    if (!head || isUsable(upload, head)) return;
    this.#mustStartOver = true;
    this.#wake();
  }

  /** Batches may be held behind ready ones that have all timed out. */
  #startOverIfEmpty(): void {
    if (this.#pipeline.slices.length > 0) return;
    this.#startOver();
    this.#wake();
  }

  #settle(head: Head): void {
    if (!this.#uncommitted.settle(head)) return;
    this.#mustStartOver = true;
    this.#wake();
  }

  #wake(): void {
    if (!this.#isRunning) void this.#run();
  }

  /** Each batch's deadline takes it out of the pipeline, and so bounds this loop. */
  async #run(): Promise<void> {
    this.#isRunning = true;
    const pipeline = this.#pipeline;
    for (let steps = 1; this.#mustStartOver || pipeline.slices[0]?.copies || pipeline.unjudged.length > 0; steps++) {
      if (steps % stepsBetweenRests === 0) await sleep(this.#ctx.clock, 1);
      await this.#step().catch((error: unknown) => this.#recover(error));
      pipeline.unjudged = unanswered(pipeline.unjudged);
      this.#onChange();
    }
    if (pipeline.open.length === 0) this.#failures = 0;
    this.#isRunning = false;
  }

  async #step(): Promise<void> {
    const head = await this.#heads.current();
    const { slices } = this.#pipeline;
    const [slice] = slices;
    if (slice?.sent) return this.#resolve(slice, slice.sent, head);
    if (head.pending) throw new StoreError("unknown", "the partition keeps being changed");

    this.#mustStartOver = false;
    const truncated = this.#uncommitted.takeTruncated(head);
    if (truncated.length > 0 || !slices.every(({ upload }) => isUsable(upload, head)))
      return this.#startOver(truncated);
    if (head.format < newestFormat) return this.#produceOneByOne();
    return slice?.copies ? this.#appendSlice(slice, head) : this.#judgeArrivals(head);
  }

  /** Only a guess for the batches that look new, since the append judges them again. */
  async #judgeArrivals(head: Head): Promise<void> {
    const pipeline = this.#pipeline;
    const isFreshFor = this.#heads.freshness();
    const arrivals = new Set(unanswered(pipeline.unjudged));
    const log = await this.#evidence.read(head, [...arrivals]);
    const judge = this.#guessFor(log);

    const markers: PendingBatch[] = [];
    const verdictOn = (batch: PendingBatch) =>
      batch.request.marker ? verdictOnMarker(batch, log, markers) : this.#verdictOn(batch, judge);
    let done = 0;
    for (const batch of pipeline.unjudged) {
      // The rest came while the evidence was being read.
      if (!batch.isAnswered && !arrivals.has(batch)) break;
      const verdict = batch.isAnswered ? undefined : verdictOn(batch);
      const isAnswer = verdict?.kind === "duplicate" || verdict?.kind === "refused" || verdict?.kind === "obsolete";
      if (isAnswer && !isFreshFor(batch.arrival)) {
        this.#heads.invalidate();
        break;
      }
      done++;
      if (!verdict) continue;
      if (verdict.kind !== "new") this.#actOn(verdict, batch, head);
      else if (batch.request.marker) markers.push(batch);
      else {
        judge.admit(batch.request, batch);
        pipeline.makeReady(batch);
      }
    }
    pipeline.unjudged.splice(0, done);
    this.#sendFirst(markers, head);
    this.#settle(this.#heads.observe(head));
  }

  #verdictOn(batch: PendingBatch, judge: Judge): Verdict {
    const { lane, sequence } = batch.request;
    const isAhead = ({ request }: PendingBatch) =>
      (lane && request.lane === lane) || (sequence && request.sequence?.producerId === sequence.producerId);
    if (this.#pipeline.held.some(isAhead)) return { kind: "undecided" };
    return this.#pipeline.failedProducers.overrule(sequence, judge.judge(batch.request, batch));
  }

  #actOn(verdict: Exclude<Verdict, { kind: "new" }>, batch: PendingBatch, head: Head): void {
    const pipeline = this.#pipeline;
    if (verdict.kind === "refused") pipeline.fail(batch, verdict.error);
    else if (verdict.kind === "obsolete") batch.succeed({ epoch: head.leaderEpoch, offset: notWritten });
    else if (verdict.kind === "duplicate") {
      if (batch.written === "no") batch.written = "byEarlierRequest";
      this.#uncommitted.add(batch, {
        epoch: epochAt(head, verdict.offset) ?? head.leaderEpoch,
        offset: verdict.offset,
      });
    } else pipeline.held.push(batch);
    if (verdict.kind !== "heal") return;
    heal(this.#ctx, this, head.id, verdict.marker, batch.deadline.remainingMs).then(
      (failure) => {
        if (failure) pipeline.fail(batch, failure);
        this.#heads.invalidate();
        pipeline.releaseHeld();
        this.#wake();
      },
      (bug) => batch.abort(bug),
    );
  }

  /** Markers wait for no window, and for no upload. */
  #sendFirst(markers: PendingBatch[], head: Head): void {
    while (markers.length > 0) {
      this.#pipeline.slices.unshift(markerSlice(this.#ctx, head, markers.splice(0, countThatFit(markers, 0))));
      this.#guess = undefined;
    }
  }

  #guessFor(log: JudgedLog): Judge {
    const { head, producers, open } = this.#guess?.log ?? {};
    const isSame =
      producers === log.producers &&
      open === log.open &&
      head?.version === log.head.version &&
      head.logEnd === log.head.logEnd;
    if (this.#guess && isSame) return this.#guess.judge;
    const judge = new Judge(log);
    for (const batch of this.#pipeline.admitted) judge.admit(batch.request, batch);
    this.#guess = { log, judge };
    return judge;
  }

  async #appendSlice(slice: Slice, head: Head): Promise<void> {
    if (!slice.isStored) return this.#checkCopies(slice, head);
    if (!hasRoom(this.#ctx, head)) return this.#makeRoom(head);
    const judge = new Judge(await this.#evidence.read(head, slice.batches));
    // Its last batch may have been told that nothing was written.
    if (unanswered(slice.batches).length === 0) return this.#shiftSlice();
    if (slice.wouldOvertake) return this.#startOver();
    for (const batch of slice.batches) {
      const verdict = this.#pipeline.failedProducers.overrule(
        batch.request.sequence,
        judge.judge(batch.request, batch),
      );
      if (verdict.kind !== "new") return hasMarkers(slice) ? this.#shiftSlice(slice.batches) : this.#startOver();
      judge.admit(batch.request, batch);
    }
    const at = { epoch: head.leaderEpoch, offset: head.logEnd };
    await this.#send(slice, { at, entry: entryOf(slice, judge.claims), basis: head, stability: judge.stability });
  }

  async #checkCopies(slice: Slice, head: Head): Promise<void> {
    const { copies = new Map() } = slice;
    if (head.leader !== null && holdersOf(copies).includes(head.leader)) {
      // Before the append, so that batches which leave too few replicas are refused with nothing written.
      this.#heads.observe(await dropFailedFollowers(this.#ctx, head, copies));
      slice.isStored = true;
      return;
    }
    const longestMs = slice.batches.reduce((most, batch) => Math.max(most, batch.deadline.remainingMs), 0);
    this.#startOver();
    this.#heads.invalidate();
    if (head.leader === null) return;
    this.#heads.observe(await replaceFailedLeader(this.#ctx, head, copies, new Deadline(this.#ctx.clock, longestMs)));
  }

  async #send(slice: Slice, sent: NonNullable<Slice["sent"]>): Promise<void> {
    const [wasUnsure, writtenBefore] = [slice.sent !== undefined, slice.batches.map((batch) => batch.written)];
    slice.sent = sent;
    for (const batch of slice.batches) batch.written = "byUs";
    const result = await attempt(appendJudged(this.#ctx, sent.basis, sent.entry, sent.stability));
    if (!wasUnsure && (result instanceof StoreError ? result.failure !== "unknown" : !result.applied)) {
      slice.sent = undefined;
      for (const [index, batch] of slice.batches.entries()) batch.written = writtenBefore[index] ?? "byUs";
    }
    if (result instanceof StoreError) throw result;
    if (result.applied) return this.#onAppended(slice, sent.at, result.head);
    if (result.head.logEnd !== sent.basis.logEnd) this.#contendedUntil = this.#ctx.clock.now() + contendedForMs;
    // A refusal is a read too, and it shows even a head that a recovery has taken back.
    if (this.#heads.observe(result.head) === sent.basis) this.#heads.invalidate();
  }

  /** Nothing is judged or queued again until the fate of an append whose answer was lost is known. */
  async #resolve(slice: Slice, sent: NonNullable<Slice["sent"]>, head: Head): Promise<void> {
    const { at, entry } = sent;
    if (head.leaderEpoch === at.epoch && head.logEnd === at.offset) {
      return isAboveFloor(head, entry.objectId) ? this.#send(slice, { ...sent, basis: head }) : this.#startOver();
    }
    const fate = await fateOf(this.#ctx, head, at, entry.objectId);
    if (fate === "appended") return this.#onAppended(slice, at, head);
    slice.sent = undefined;
    if (fate === "absent") return;
    const error = new LogError("REQUEST_TIMED_OUT", "the records may have been appended, and it is too late to tell");
    for (const batch of slice.batches) this.#pipeline.fail(batch, error);
    this.#startOver();
  }

  async #onAppended(slice: Slice, at: Position, head: Head): Promise<void> {
    this.#failures = 0;
    this.#shiftSlice();
    let { offset } = at;
    for (const batch of slice.batches) {
      this.#uncommitted.add(batch, { epoch: at.epoch, offset });
      offset += batch.request.payload.count;
    }
    const newest = this.#heads.observe(head);
    this.#settle(newest);
    await this.#evidence.follow(newest, slice.batches);
    if (isSpillDue(this.#ctx, newest)) this.#spill(newest).catch(() => {});
  }

  async #makeRoom(head: Head): Promise<void> {
    await this.#spill(head);
    this.#heads.invalidate();
  }

  /** One at a time. One that fails is met again when the tail is full. */
  #spill(head: Head): Promise<unknown> {
    this.#spilling ??= spill(this.#ctx, head)
      .then((spilled) => this.#heads.observe(spilled))
      .finally(() => {
        this.#spilling = undefined;
      });
    return this.#spilling;
  }

  /** Until the log allows format 2, each batch is an entry of its own, and a lane has one under way at a time. */
  async #produceOneByOne(): Promise<void> {
    const pipeline = this.#pipeline;
    const waiting = unanswered(pipeline.unjudged).slice(0, producesAtOnce);
    const isFirstOfLane = ({ request: { lane } }: PendingBatch, index: number) =>
      !lane || waiting.findIndex((other) => other.request.lane === lane) === index;
    const producing = waiting.filter(isFirstOfLane).map(async (batch) => {
      batch.written = "byUs";
      const outcome = await produce(this.#ctx, { ...batch.request, timeoutMs: batch.deadline.remainingMs });
      if (outcome.kind === "written") return batch.answer(outcome);
      if (outcome.error.facts.written === "no") batch.written = "no";
      pipeline.fail(batch, outcome.error);
    });
    await Promise.all(producing);
    this.#heads.invalidate();
  }

  #shiftSlice(requeued: readonly PendingBatch[] = []): void {
    this.#pipeline.shiftSlice(requeued);
    this.#guess = undefined;
  }

  #startOver(more: readonly PendingBatch[] = []): void {
    this.#pipeline.startOver(more);
    this.#guess = undefined;
  }

  async #recover(error: unknown): Promise<void> {
    this.#heads.invalidate();
    if (error instanceof StateUnavailable) {
      this.#startOver();
      const dependent = this.#pipeline.open.filter(({ request }) => request.sequence || request.marker);
      for (const batch of dependent) this.#pipeline.fail(batch, error.refusal);
      return;
    }
    const mayPass = error instanceof StoreError || error instanceof StaleHead;
    if (mayPass && ++this.#failures < failuresMax) return backOff(this.#ctx, this.#failures);
    this.#giveUp(
      error instanceof StaleHead ? new StoreError("unknown", `the log kept changing: ${error.message}`) : error,
    );
  }

  #giveUp(error: unknown): void {
    const pipeline = this.#pipeline;
    const { open } = pipeline;
    this.#startOver();
    [this.#failures, this.#mustStartOver] = [0, false];
    for (const batch of open) {
      if (error instanceof LogError || error instanceof StoreError) pipeline.fail(batch, asLogError(error));
      else batch.abort(error);
    }
  }
}
