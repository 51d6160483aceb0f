import { LogError } from "../../shared/errors.ts";
import { decodeRecords, rewriteBatch } from "../../shared/kafka/batch.ts";
import { belongsToTransaction } from "../../shared/kafka/batch-header.ts";
import type { Batch, LogRecord } from "../../shared/kafka/record.ts";
import { withRecordsIn } from "../../shared/kafka/transactions.ts";
import { limits } from "../../shared/limits.ts";
import type { Context } from "../../shared/ports/context.ts";
import { type BrokerId, type Head, type PartitionId, type Replica, replicaOn } from "../../shared/protocol/head.ts";
import {
  type AbortedTransaction,
  type Isolation,
  lastStableOffset,
  readableEnd,
} from "../../shared/protocol/stability.ts";
import type { ReplicaView } from "../../shared/store/objects/replica-objects.ts";
import { checkBrokerIsKnown } from "../../shared/store/table/brokers.ts";
import { headKey } from "../../shared/store/table/heads.ts";
import { endOfEpoch } from "../../shared/store/table/history.ts";
import { StaleHead } from "../../shared/store/table/pages.ts";
import { StoreError } from "../../shared/store-error.ts";
import { Deadline, timedOut } from "../../shared/waiting.ts";
import { readAnywhere, readOrder, withFreshHead } from "../replicas/failover-read.ts";
import type { Wanted } from "../replicas/read-replica.ts";
import { readReplica } from "../replicas/read-replica.ts";
import { abortedIn } from "../replicas/transactions.ts";
import { hiddenBy, hurryIfHeldUp } from "./isolation.ts";
import { checkLeaderEpoch } from "./leader-epoch.ts";
import { LongPoll } from "./long-poll.ts";

export type PartitionRead = Readonly<{
  offset: number | "earliest" | "latest";
  maxRecords: number;
  /** Reading stops with the batch that reaches this. */
  maxBytes: number;
  /** The caller drops a batch that passes `maxBytes`, as Kafka does, unless it is the first. */
  dropsExcess?: boolean;
  replica?: BrokerId;
  /** From the fetch that gave `offset`. */
  leaderEpoch?: number;
  /** The partition's epoch as a Kafka client knows it. Any other is refused. */
  currentLeaderEpoch?: number;
  /** By default `read_committed`. */
  isolation?: Isolation;
  /** For Kafka's clients, which filter for themselves: markers and aborted records are served too. */
  unfiltered?: boolean;
}>;

export type FetchRequest = PartitionRead &
  Readonly<{
    id: PartitionId;
    waitMs: number;
    /** For the whole fetch, with its wait. */
    timeoutMs?: number;
    signal?: AbortSignal;
  }>;

export type Fetched = Readonly<{
  /** Whole, so the first may begin before `startOffset`, and the last run past `maxRecords`. */
  batches: readonly Batch[];
  startOffset: number;
  nextOffset: number;
  /** With `unfiltered` and `read_committed`, the aborted transactions that the batches may belong to. */
  aborted: readonly AbortedTransaction[];
  highWatermark: number;
  lastStableOffset: number;
  logStartOffset: number;
  leaderEpoch: number;
}>;

/** What a fetch gets beyond its wait, unless its caller sets a timeout. It is time enough to ask every replica. */
export const readMsMax = 20_000;
/** A fetch that has records answers with them rather than go on for longer than this. */
const fillMsMax = 5_000;
const readsPerFetchMax = 256;

export const noReplicaAnswered = () => new LogError("REQUEST_TIMED_OUT", "no replica answered in time");

/** Fetches one partition, and waits up to `waitMs` for its first record. */
export async function fetchBatches(ctx: Context, request: FetchRequest): Promise<Fetched> {
  const { waitMs, timeoutMs = waitMs + readMsMax } = request;
  const fetched = await new Deadline(ctx.clock, timeoutMs).race(waitForBatches(ctx, request));
  if (fetched === timedOut || !fetched) throw noReplicaAnswered();
  return fetched;
}

/** Reads from a head that the caller already has. The head must have been read after `read.offset` was learnt. */
export async function fetchFromHead(ctx: Context, head: Head, read: PartitionRead): Promise<Fetched> {
  try {
    return await fetchFrom(ctx, head, read);
  } catch (error) {
    if (!(error instanceof StaleHead)) throw error;
    return withFreshHead(ctx, head.id, (fresh) => fetchFrom(ctx, fresh, read));
  }
}

export function* recordsOf({ batches, startOffset }: Fetched): Generator<LogRecord> {
  for (const batch of batches) {
    for (const record of decodeRecords(batch)) if (record.offset >= startOffset) yield record;
  }
}

/**
 * A wait that has passed over aborted or compacted records fails at an offset that its reader has yet to reach. Only a
 * reader that sends its epoch may be moved there, since any other would miss a truncation.
 */
export function canLeaveErrorToNextFetch(
  asked: Pick<PartitionRead, "offset" | "leaderEpoch">,
  soFar: Fetched,
): boolean {
  const { offset, leaderEpoch = -1 } = asked;
  return leaderEpoch >= 0 && typeof offset === "number" && soFar.nextOffset > offset;
}

async function waitForBatches(ctx: Context, request: FetchRequest): Promise<Fetched | undefined> {
  let read: PartitionRead = request;
  let fetched: Fetched | undefined;
  const waiting = new LongPoll(ctx, request).repeat([headKey(request.id)], async () => {
    fetched = await withFreshHead(ctx, request.id, (head) => fetchFrom(ctx, head, read));
    // `latest` means the end as the request first found it.
    if (read.offset !== "earliest") read = { ...read, offset: fetched.nextOffset, leaderEpoch: fetched.leaderEpoch };
    return fetched.batches.length > 0;
  });
  await waiting.catch((error: unknown) => {
    if (!(error instanceof LogError && fetched && canLeaveErrorToNextFetch(request, fetched))) throw error;
  });
  return fetched;
}

async function fetchFrom(ctx: Context, head: Head, request: PartitionRead): Promise<Fetched> {
  checkLeaderEpoch(head, request.currentLeaderEpoch);
  const only = request.replica === undefined ? undefined : requireReplica(ctx, head, request.replica);
  const startOffset = await resolveOffset(ctx, head, request);
  const { batches, nextOffset, aborted } = await fill(ctx, head, request, startOffset, only);
  if (request.isolation !== "read_uncommitted") await hurryIfHeldUp(ctx, head, nextOffset);
  return {
    batches: batches.map((batch) => withoutDeleted(batch, head.visibleStart)),
    startOffset,
    nextOffset,
    aborted,
    highWatermark: head.hw,
    lastStableOffset: lastStableOffset(head),
    logStartOffset: head.visibleStart,
    leaderEpoch: head.leaderEpoch,
  };
}

export function requireReplica(ctx: Context, head: Head, broker: BrokerId): Replica {
  const replica = replicaOn(head, broker);
  if (replica) return replica;
  checkBrokerIsKnown(ctx, broker);
  throw new LogError("REPLICA_NOT_AVAILABLE", `broker ${broker} holds no replica of partition ${head.id.partition}`);
}

async function resolveOffset(
  ctx: Context,
  head: Head,
  { offset, leaderEpoch, isolation }: PartitionRead,
): Promise<number> {
  if (offset === "earliest") return head.visibleStart;
  if (offset === "latest") return readableEnd(head, isolation);
  if (leaderEpoch !== undefined && leaderEpoch >= 0 && leaderEpoch < head.leaderEpoch) {
    const divergedAt = await endOfEpoch(ctx, head, leaderEpoch);
    const detail = `the log was cut at offset ${divergedAt} after epoch ${leaderEpoch}, below this position of ${offset}`;
    if (offset > divergedAt) throw new LogError("LOG_TRUNCATED", detail, { divergedAt });
  }
  if (offset >= head.visibleStart && offset <= head.logEnd) return offset;
  const detail = `offset ${offset} is outside the log, which runs from ${head.visibleStart} to ${head.hw}`;
  throw new LogError("OFFSET_OUT_OF_RANGE", detail, { logStartOffset: head.visibleStart, highWatermark: head.hw });
}

async function fill(ctx: Context, head: Head, request: PartitionRead, startOffset: number, only: Replica | undefined) {
  const to = Math.min(readableEnd(head, request.isolation), only?.end ?? head.hw);
  const bytesMax = Math.min(request.maxBytes, limits.storedBatchBytesMax);
  const time = new Deadline(ctx.clock, fillMsMax);
  const batches: Batch[] = [];
  /** By marker, since neighbouring reads can find the same one. */
  const aborted = new Map<number, AbortedTransaction>();
  const filled = () => ({ batches, nextOffset, aborted: [...aborted.values()] });
  let [nextOffset, records, bytes] = [startOffset, 0, 0];
  const isFull = () => records >= request.maxRecords || (records > 0 && bytes >= bytesMax);
  const hasRoomFor = (batch?: Batch, room: number = limits.storedBatchBytesMax) =>
    !isFull() && (records === 0 || bytes + (batch?.bytes.length ?? 0) <= room);

  // The next batch is probably as large as the last, and is not worth a read if it would then be left out.
  const isWorthReading = () => hasRoomFor(batches.at(-1), request.dropsExcess ? bytesMax : undefined);
  for (let reads = 0; nextOffset < to && reads < readsPerFetchMax && isWorthReading(); reads++) {
    const wanted = { from: nextOffset, records: request.maxRecords - records, bytes: Math.max(1, bytesMax - bytes) };
    const reading = readAnywhere(ctx, head, only ? [only] : readOrder(head, nextOffset), (view) =>
      readWithAborted(
        { ...view, anyCopy: !only },
        { ...wanted, to: Math.min(to, view.replica.end) },
        request.isolation,
      ),
    );
    // What is in hand is served, and the next fetch begins at the trouble and reports it. A long run of aborted
    // records is passed over only for a while, and then the reader is moved on with nothing.
    const isFirst = records === 0 && !(nextOffset > startOffset && time.passed);
    const found = isFirst ? await reading : await time.race(reading.catch(nothingIfExpected));
    if (found === timedOut || !found || found.batches.length === 0) break;
    const isHidden = request.unfiltered ? undefined : hiddenBy(found.aborted);
    if (request.unfiltered) for (const each of found.aborted) aborted.set(each.lastOffset, each);
    for (const read of found.batches) {
      if (isHidden?.(read)) {
        nextOffset = Math.min(read.endOffset, to);
        continue;
      }
      // A compacted batch's header does not say how many of its records follow an offset inside it. So a fetch that
      // counts records has to decode it.
      const isThinned = read.count < read.endOffset - read.baseOffset;
      const batch =
        isThinned && request.maxRecords < Infinity && read.baseOffset < nextOffset
          ? recordsFrom(read, nextOffset)
          : read;
      if (!hasRoomFor(batch)) return filled();
      if (batch.count > 0) {
        batches.push(batch);
        records += Math.min(batch.count, batch.endOffset - nextOffset);
        bytes += batch.bytes.length;
      }
      nextOffset = Math.min(batch.endOffset, to);
    }
  }
  return filled();
}

export async function readWithAborted(view: ReplicaView, wanted: Wanted, isolation: Isolation | undefined) {
  // An entry is read whole, and the last stable offset can lie between two of its batches.
  const batches = (await readReplica(view, wanted)).filter(({ baseOffset }) => baseOffset < wanted.to);
  const to = Math.min(wanted.to, batches.at(-1)?.endOffset ?? wanted.from);
  const mayBeAborted = isolation !== "read_uncommitted" && batches.some(belongsToTransaction);
  const aborted = mayBeAborted ? await abortedIn(view, { from: wanted.from, to }) : [];
  // A Kafka client drops a listed producer's records until it meets the marker. Once compaction has removed the aborted
  // records, the replica that serves the next read may have purged that marker.
  return { batches, aborted: withRecordsIn(batches, aborted) };
}

function nothingIfExpected(error: unknown): undefined {
  if (error instanceof LogError || error instanceof StoreError || error instanceof StaleHead) return undefined;
  throw error;
}

/** Deleted records are not served even as part of a whole batch. */
function withoutDeleted(batch: Batch, visibleStart: number): Batch {
  return batch.baseOffset < visibleStart ? recordsFrom(batch, visibleStart) : batch;
}

function recordsFrom(batch: Batch, offset: number): Batch {
  const kept = decodeRecords(batch).filter((record) => record.offset >= offset);
  return kept.length === batch.count ? batch : rewriteBatch(batch, kept, batch.deleteHorizon);
}
