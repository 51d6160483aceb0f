import { LogError } from "../../../shared/errors.ts";
import type { Context } from "../../../shared/ports/context.ts";
import { FailedProducers } from "./failed-producers.ts";
import { type PendingBatch, unanswered } from "./pending-batch.ts";
import type { Slice } from "./slice.ts";

/** Where each of one partition's batches is on its way into the log. Nothing here waits, so each move is atomic. */
export class Pipeline {
  /** Not judged yet, in the order of arrival. */
  unjudged: PendingBatch[] = [];
  /** Their verdict depends on a batch that is ahead of them. */
  held: PendingBatch[] = [];
  /** Judged to be new, and waiting for the next pack. */
  ready: PendingBatch[] = [];
  readyBytes = 0;
  /** Uploading or uploaded, in the order in which they must be appended. */
  slices: Slice[] = [];
  readonly failedProducers: FailedProducers;
  readonly #ctx: Context;
  readonly #open = new Set<PendingBatch>();

  constructor(ctx: Context) {
    this.#ctx = ctx;
    this.failedProducers = new FailedProducers(ctx.clock);
  }

  /** The batches that are expected to follow the log's end, in order. */
  get admitted(): PendingBatch[] {
    return [...this.slices.flatMap((slice) => slice.batches), ...this.ready];
  }

  get open(): PendingBatch[] {
    return unanswered(this.#open);
  }

  add(batch: PendingBatch): void {
    const { timeoutMs } = batch.request;
    this.#open.add(batch);
    this.unjudged.push(batch);
    const cancel = this.#ctx.clock.after(timeoutMs, () => {
      this.fail(batch, new LogError("REQUEST_TIMED_OUT", `the request did not finish within ${timeoutMs} ms`));
    });
    const close = () => {
      cancel();
      this.#open.delete(batch);
    };
    batch.outcome.then(close, close);
  }

  /** For a batch that has just arrived. It is not kept, or refusals would fill the memory that they protect. */
  refuse(batch: PendingBatch, error: LogError): void {
    const { sequence } = batch.request;
    if (sequence) this.failedProducers.note(sequence, error);
    batch.fail(error);
  }

  makeReady(batch: PendingBatch): void {
    this.ready.push(batch);
    this.readyBytes += batch.bytes;
  }

  /** Takes the first of the ready batches, as many as `count` says, less those that have been answered meanwhile. */
  takeReady(count: (batches: readonly PendingBatch[]) => number): PendingBatch[] {
    this.ready = unanswered(this.ready);
    const taken = this.ready.splice(0, count(this.ready));
    this.readyBytes = this.ready.reduce((sum, batch) => sum + batch.bytes, 0);
    return taken;
  }

  /** The oldest slice has left, so the batches that were held behind it are judged again. */
  shiftSlice(requeued: readonly PendingBatch[] = []): void {
    this.slices.shift();
    this.releaseHeld(requeued);
  }

  releaseHeld(more: readonly PendingBatch[] = []): void {
    this.#judgeAgain([...more, ...this.held.splice(0)]);
  }

  /** Gives up every upload. All that is unanswered is judged again in the order of arrival, with `more`. */
  startOver(more: readonly PendingBatch[] = []): void {
    const batches = [...more, ...this.admitted, ...this.held];
    [this.slices, this.ready, this.readyBytes, this.held] = [[], [], 0, []];
    this.#judgeAgain(batches);
  }

  /** A batch that will be sent again takes the later ones of its lane with it, or they would overtake it. */
  fail(batch: PendingBatch, error: LogError): void {
    if (batch.isAnswered) return;
    const { lane } = batch.request;
    const followsIt = (other: PendingBatch) => other.request.lane === lane && other.arrival > batch.arrival;
    const failing = lane && error.retriable ? [batch, ...this.open.filter(followsIt)] : [batch];
    for (const each of failing) {
      const { sequence } = each.request;
      if (sequence && error.retriable) this.failedProducers.note(sequence, error);
      // Its bytes cannot be taken out of an upload, and a slice is given up only when nobody waits for it.
      const slice = this.slices.find(({ batches }) => batches.includes(each));
      if (slice && !slice.batches.includes(batch)) slice.wouldOvertake = true;
      each.fail(
        error,
        slice?.batches.some((other) => other !== each && !other.isAnswered),
      );
    }
  }

  #judgeAgain(batches: readonly PendingBatch[]): void {
    if (batches.length > 0)
      this.unjudged = unanswered([...batches, ...this.unjudged]).sort((a, b) => a.arrival - b.arrival);
  }
}
