// One fetch over many partitions. Each partition has its own result, so one that fails holds up no other.

import { mapLimited } from "../../shared/concurrency.ts";
import { asLogError, LogError } from "../../shared/errors.ts";
import { type Batch, CorruptData } from "../../shared/kafka/record.ts";
import { limits, mebibyte } from "../../shared/limits.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Head, PartitionId } from "../../shared/protocol/head.ts";
import type { Isolation } from "../../shared/protocol/stability.ts";
import { withJoinedReads } from "../../shared/store/objects/joined-reads.ts";
import { headKey, readHead } from "../../shared/store/table/heads.ts";
import { Deadline, timedOut } from "../../shared/waiting.ts";
import type { Lease } from "../../shared/work-budget.ts";
import { readAhead } from "../replicas/read-ahead.ts";
import {
  canLeaveErrorToNextFetch,
  type Fetched,
  fetchFromHead,
  noReplicaAnswered,
  type PartitionRead,
} from "./fetch.ts";
import { LongPoll } from "./long-poll.ts";
import type { SharedHeads } from "./shared-heads.ts";

export type PartitionFetch = Readonly<{
  id: PartitionId;
  offset: number;
  /** The epoch of the fetch that gave `offset`. With it, a truncation below `offset` is LOG_TRUNCATED. */
  leaderEpoch?: number;
  currentLeaderEpoch?: number;
  isolation?: Isolation;
  unfiltered?: boolean;
  maxBytes: number;
}>;

export type FetchPartitionsRequest = Readonly<{
  /** Earlier partitions have the first claim on `maxBytes`. */
  partitions: readonly PartitionFetch[];
  /** As in Kafka, the response's first batch is served even if it passes this limit, or its partition's. */
  maxBytes: number;
  minBytes: number;
  waitMs: number;
  /** For the whole fetch, so it must be longer than `waitMs`. */
  timeoutMs: number;
  signal?: AbortSignal;
  /** In a long-lived process. Without it the fetch watches and reads the heads by itself. */
  sharedHeads?: SharedHeads;
  /** Counts batches before they are read. Past its budget the whole fetch is THROTTLED. */
  lease?: Lease;
}>;

export type PartitionResult = Fetched | LogError;

/** A read together with the head that it is served from. */
export type HeadRead = PartitionRead & Readonly<{ head: Head }>;

const headsAtOnceMax = 64;
/** Reads that start together can share requests to the store, so this is generous. Bytes bound a wave too. */
const readsAtOnceMax = 256;
/** Once a response has records, no more reads are started for it after this long. */
export const fillingMsMax = 1_000;

/** Gives a result for each of the request's partitions, in the same order. It reads ahead, so no function may call it. */
export async function fetchPartitions(ctx: Context, request: FetchPartitionsRequest): Promise<PartitionResult[]> {
  const deadline = new Deadline(ctx.clock, request.timeoutMs);
  const ids = request.partitions.map(({ id }) => id);
  const response = new FetchResponse(request);
  const shared = request.sharedHeads?.watch(ids);
  const watcher = shared ? { watch: () => shared } : ctx.watcher;
  let heads: readonly (Head | LogError)[] = [];
  await new LongPoll({ clock: ctx.clock, watcher }, request)
    .repeat(ids.map(headKey), async () => {
      heads = await (shared?.heads(deadline) ?? readHeads(ctx, ids, deadline));
      await fill(ctx, response, heads, deadline, request);
      return response.isReady;
    })
    .finally(() => shared?.close());
  for (const [index, { maxBytes }] of request.partitions.entries()) {
    const [head, fetched] = [heads[index], response.fetched(index)];
    if (head && !(head instanceof LogError) && fetched?.batches.length)
      void readAhead(ctx, head, fetched.nextOffset, Math.min(maxBytes, request.maxBytes, limits.storedBatchBytesMax));
  }
  return response.results;
}

export function readHeads(ctx: Context, ids: readonly PartitionId[], deadline: Deadline): Promise<(Head | LogError)[]> {
  return mapLimited(ids, headsAtOnceMax, (id) => resultOf(deadline, () => readHead(ctx, id)));
}

/** Starts all the reads together. None reads its head again, unless garbage collection has overtaken it. */
export function readPartitions(ctx: Context, reads: readonly HeadRead[], deadline: Deadline) {
  const joined = reads.length > 1 ? withJoinedReads(ctx) : ctx;
  return Promise.all(reads.map((read) => resultOf(deadline, () => fetchFromHead(joined, read.head, read))));
}

/** What one partition's `work` gives, or the expected failure that it meets. */
export async function resultOf<T>(deadline: Deadline, work: () => Promise<T>): Promise<T | LogError> {
  try {
    const result = deadline.passed ? timedOut : await deadline.race(work());
    return result === timedOut ? noReplicaAnswered() : result;
  } catch (error) {
    return error instanceof CorruptData ? new LogError("STORAGE_ERROR", error.message) : asLogError(error);
  }
}

/** Reads in waves, each of as many partitions as are likely to fit. Most fetches need only one. */
async function fill(
  ctx: Context,
  response: FetchResponse,
  heads: readonly (Head | LogError)[],
  deadline: Deadline,
  { signal, lease }: FetchPartitionsRequest,
): Promise<void> {
  const filling = new Deadline(ctx.clock, fillingMsMax);
  const waiting = heads.flatMap((head, index) => {
    if (!(head instanceof LogError)) return { index, head, ...response.nextRead(index) };
    response.add(index, head);
    return [];
  });
  while (waiting.length > 0) {
    const isClosed = response.bytes > 0 && (response.isFull || filling.passed || signal?.aborted === true);
    const wave = waiting.splice(0, isClosed ? readsAtOnceMax : waveLength(waiting, response.room));
    // A read of no records still checks the offset and gives the watermarks.
    const bounds = (maxBytes: number) => ({
      maxRecords: isClosed ? 0 : Infinity,
      maxBytes: Math.min(maxBytes, response.room),
      dropsExcess: true,
    });
    const reads = wave.map((read) => ({ ...read, ...bounds(read.maxBytes) }));
    const bytes = isClosed ? 0 : reads.reduce((sum, read) => sum + likelyBytes(read.head, read), 0);
    if (bytes > 0) lease?.add(bytes);
    const results = await readPartitions(ctx, reads, deadline);
    for (const [at, { index }] of wave.entries()) response.add(index, results[at] ?? noReplicaAnswered());
  }
}

function waveLength(waiting: readonly (PartitionFetch & Readonly<{ head: Head }>)[], room: number): number {
  let [bytes, reads] = [0, 0];
  const length = waiting.findIndex((read) => {
    if (reads === readsAtOnceMax || (reads > 0 && bytes >= room)) return true;
    if (read.offset >= read.head.hw) return false;
    bytes += likelyBytes(read.head, read);
    reads++;
    return false;
  });
  return length === -1 ? waiting.length : length;
}

/** The tail gives its entries' sizes. An older batch is read whole however low the limit, and may be large. */
function likelyBytes(head: Head, { offset, maxBytes }: PartitionFetch): number {
  if (offset >= head.hw) return 0;
  if (offset < head.tailStart) return Math.max(maxBytes, mebibyte);
  let [end, bytes] = [head.tailStart, 0];
  for (const entry of head.tail) {
    end += entry.count;
    if (end > offset && (bytes === 0 || bytes < maxBytes)) bytes += entry.bytes;
  }
  return bytes;
}

const sizeOf = (batches: readonly Batch[]) => batches.reduce((sum, batch) => sum + batch.bytes.length, 0);

/** What a fetch has read so far. While it waits for `minBytes` it reads on from there, and so reads no batch twice. */
class FetchResponse {
  readonly results: PartitionResult[] = [];
  bytes = 0;
  isFull = false;
  readonly #request: FetchPartitionsRequest;
  /** A partition failed, or has more records than were taken. Waiting helps with neither. */
  #mustAnswer = false;

  constructor(request: FetchPartitionsRequest) {
    this.#request = request;
  }

  get room(): number {
    return this.#request.maxBytes - this.bytes;
  }

  get isReady(): boolean {
    return this.#mustAnswer || this.bytes >= this.#request.minBytes || this.results.length === 0;
  }

  fetched(index: number): Fetched | undefined {
    const result = this.results[index];
    return result instanceof LogError ? undefined : result;
  }

  nextRead(index: number): PartitionFetch {
    const asked = this.#request.partitions[index];
    if (!asked) throw new RangeError(`the fetch has no partition at index ${index}`);
    const earlier = this.fetched(index);
    if (!earlier) return asked;
    const { nextOffset: offset, leaderEpoch, batches } = earlier;
    return { ...asked, offset, leaderEpoch, maxBytes: asked.maxBytes - sizeOf(batches) };
  }

  add(index: number, result: PartitionResult): void {
    const asked = this.#request.partitions[index];
    const earlier = this.fetched(index);
    if (result instanceof LogError) {
      // Batches in hand are served. The next fetch begins at the failure, and reports it.
      const isServed = earlier && asked && (earlier.batches.length > 0 || canLeaveErrorToNextFetch(asked, earlier));
      if (!isServed) this.results[index] = result;
      this.#mustAnswer = true;
      return;
    }
    const taken = this.#take(result.batches, this.nextRead(index).maxBytes);
    const isWhole = taken.length === result.batches.length;
    const nextOffset = isWhole ? result.nextOffset : (taken.at(-1)?.endOffset ?? result.startOffset);
    const { startOffset } = earlier ?? result;
    const batches = [...(earlier?.batches ?? []), ...taken];
    const byMarker = new Map([...(earlier?.aborted ?? []), ...result.aborted].map((each) => [each.lastOffset, each]));
    this.results[index] = { ...result, startOffset, nextOffset, batches, aborted: [...byMarker.values()] };
    const readsAll = asked?.isolation === "read_uncommitted";
    this.#mustAnswer ||= nextOffset < (readsAll ? result.highWatermark : result.lastStableOffset);
  }

  #take(batches: readonly Batch[], partitionRoom: number): Batch[] {
    const taken: Batch[] = [];
    let left = partitionRoom;
    for (const batch of batches) {
      const { length } = batch.bytes;
      this.isFull ||= length >= this.room;
      if (this.bytes > 0 && length > Math.min(left, this.room)) break;
      taken.push(batch);
      left -= length;
      this.bytes += length;
    }
    return taken;
  }
}
