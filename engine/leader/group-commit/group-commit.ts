import { LogError } from "../../../shared/errors.ts";
import { mebibyte } from "../../../shared/limits.ts";
import type { Context } from "../../../shared/ports/context.ts";
import type { Appender } from "../../../shared/ports/services.ts";
import type { ProduceOutcome, ProduceRequest } from "../../../shared/protocol/produce.ts";
import { within } from "../../../shared/waiting.ts";
import { packBytesMax, startUploads } from "../upload.ts";
import { PartitionWriter } from "./partition-writer.ts";

export type GroupCommitOptions = Readonly<{
  /** At most one pack starts in this time, unless it is full. With 0 the next starts when the last is done. */
  windowMs: number;
  /** Batches past this many unanswered bytes are refused with `THROTTLED`. */
  bufferBytesMax?: number;
}>;

const defaultBufferBytes = 256 * mebibyte;
/** What a waiting batch takes in memory beside its records. */
const batchOverheadBytes = 1024;
/** How long a pack waits for partitions that are still being judged, so that one request makes one pack. */
const gatherMs = 25;
/** With no window, an upload that takes longer than this holds up the next no further. */
const slowUploadMs = 50;
const spillWaitMs = 1_000;
/** Beyond this many, idle partitions lose their cached state. */
const writersMax = 5_000;

/**
 * Lets concurrent requests share packs and appends. Quiet traffic waits for nothing, and busy traffic pays for one pack
 * a window. It holds no authority: any number of processes may do this beside the functions, and any may freeze or die.
 */
export class GroupCommit implements Appender {
  readonly windowMs: number;
  readonly #ctx: Context;
  readonly #bufferBytesMax: number;
  /** The least recently used first. */
  readonly #writers = new Map<string, PartitionWriter>();
  readonly #ready = new Set<PartitionWriter>();
  readonly #judging = new Set<PartitionWriter>();
  readonly #answers = new Set<Promise<unknown>>();
  #bufferedBytes = 0;
  #uploads = 0;
  #startedAt = Number.NEGATIVE_INFINITY;
  #readySince: number | undefined;
  #timer: Readonly<{ at: number; cancel(): void }> | undefined;

  constructor(ctx: Context, { windowMs, bufferBytesMax = defaultBufferBytes }: GroupCommitOptions) {
    this.#ctx = ctx;
    this.windowMs = windowMs;
    this.#bufferBytesMax = bufferBytesMax;
  }

  append(request: ProduceRequest): Promise<ProduceOutcome> {
    const bytes = request.payload.bytes.length + batchOverheadBytes;
    const isFull = this.#bufferedBytes > 0 && this.#bufferedBytes + bytes > this.#bufferBytesMax;
    const refusal = isFull
      ? new LogError("THROTTLED", "records are arriving faster than they can be stored")
      : undefined;
    const writer = this.#writerOf(request);
    this.#judging.add(writer);
    this.#bufferedBytes += bytes;
    const answer = writer.append(request, refusal).finally(() => {
      this.#bufferedBytes -= bytes;
      this.#answers.delete(answer);
    });
    this.#answers.add(answer);
    return answer;
  }

  /** Settles when all that has been handed in so far is answered, and the spills that it began have ended. */
  async drain(): Promise<void> {
    await Promise.allSettled(this.#answers);
    await Promise.allSettled([...this.#writers.values()].map((writer) => writer.spilled));
  }

  #writerOf({ id }: ProduceRequest): PartitionWriter {
    const name = `${id.topicId}/${id.partition}`;
    const writer: PartitionWriter =
      this.#writers.get(name) ?? new PartitionWriter(this.#ctx, id, () => this.#onChange(writer));
    this.#writers.delete(name);
    for (const [other, oldest] of this.#writers) {
      if (this.#writers.size < writersMax) break;
      if (oldest.isIdle) this.#writers.delete(other);
    }
    this.#writers.set(name, writer);
    return writer;
  }

  #onChange(writer: PartitionWriter): void {
    if (!writer.isJudging) this.#judging.delete(writer);
    if (writer.readyBytes > 0) this.#ready.add(writer);
    this.#schedule();
  }

  #schedule(): void {
    if (this.#ready.size === 0) return;
    const { clock } = this.#ctx;
    const now = clock.now();
    const at = this.#nextStartAt(now);
    if (at > now && this.#timer?.at === at) return;
    this.#timer?.cancel();
    this.#timer = at > now ? { at, cancel: clock.after(at - now, () => this.#startPacks()) } : undefined;
    if (!this.#timer) this.#startPacks();
  }

  #nextStartAt(now: number): number {
    let readyBytes = 0;
    for (const writer of this.#ready) readyBytes += writer.readyBytes;
    if (readyBytes >= packBytesMax(this.#ctx)) return now;
    this.#readySince ??= now;
    const pauseMs = this.windowMs > 0 ? this.windowMs : this.#uploads > 0 ? slowUploadMs : 0;
    const gatheredAt = this.#judging.size > 0 ? this.#readySince + gatherMs : now;
    // The clock may have been set back since.
    return Math.max(Math.min(this.#startedAt, now) + pauseMs, Math.min(gatheredAt, now + gatherMs));
  }

  #startPacks(): void {
    const writers = [...this.#ready];
    this.#ready.clear();
    [this.#timer, this.#readySince] = [undefined, undefined];
    const slices = writers.flatMap((writer) => writer.takeSlice() ?? []);
    if (slices.length === 0) return;
    this.#startedAt = this.#ctx.clock.now();
    this.#uploads++;
    const uploads = startUploads(this.#ctx, slices);
    for (const [slice, upload] of uploads) slice.begin(upload);
    void Promise.allSettled([...uploads.values()].map(({ copies }) => copies)).then(() => {
      this.#uploads--;
      this.#schedule();
    });
    for (const writer of writers) if (writer.readyBytes > 0) this.#ready.add(writer);
    this.#schedule();
  }
}

/** Lends `work` this process's group commit. A function has none, so it gets one for the length of the call. */
export async function withGroupCommit<T>(ctx: Context, work: (appender: Appender) => Promise<T>): Promise<T> {
  if (ctx.groupCommit) return work(ctx.groupCommit);
  const own = new GroupCommit(ctx, { windowMs: 0 });
  try {
    return await work(own);
  } finally {
    // A function is frozen once it answers, and would leave a spill half done.
    await within(ctx.clock, spillWaitMs, own.drain());
  }
}
