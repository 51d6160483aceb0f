import { emptyBatch, joinBatches, splitBatches } from "../../kafka/batch.ts";
import { isControl } from "../../kafka/batch-header.ts";
import { crc32c } from "../../kafka/crc32c.ts";
import { buildIndexes, type OffsetEntry, readOffsetIndex, readTimeIndex } from "../../kafka/indexes.ts";
import { type Batch, CorruptData } from "../../kafka/record.ts";
import { buildTxnIndex, readTxnIndex } from "../../kafka/transactions.ts";
import type { Segment } from "../../protocol/segment.ts";
import type { AbortedTransaction, OpenTransaction } from "../../protocol/stability.ts";
import { newObjectId, type SegmentFile, segmentKey } from "./object-keys.ts";
import { putObject, type ReplicaView, readCached, readObject } from "./replica-objects.ts";

/** What cannot be told from a segment's batches. Without an origin it is a new segment, not a copy. */
export type Provenance = Pick<Segment, "appendedAt"> &
  Partial<Pick<Segment, "origin" | "cleanedTo" | "firstAppendedAt" | "maxRecordTime">>;

/** The transactions whose abort markers are among a segment's batches, and those that are open at its end. */
export type SegmentTransactions = Readonly<{
  aborted: readonly AbortedTransaction[];
  open: readonly OpenTransaction[];
}>;

export type OffsetRange = Readonly<{ from: number; to: number }>;

/** Reading this many unwanted bytes takes S3 about a fifth of the time that a second GET would. */
const skippableBytesMin = 256 * 1024;

/** Stores `range` of `batches`, which must cover it without a hole, as a segment that no manifest names yet. */
export async function putSegment(
  view: ReplicaView,
  batches: readonly Batch[],
  range: OffsetRange,
  provenance: Provenance,
  transactions: SegmentTransactions,
) {
  const tiled = tile(batches, range);
  const log = joinBatches(tiled);
  const { index, timeIndex } = buildIndexes(tiled);
  const id = newObjectId(view.ctx, view.head);
  const horizons = tiled.flatMap((batch) => batch.deleteHorizon ?? []);
  // An entry goes with its marker, which compaction purges once the aborted records are gone from every replica.
  const markers = new Set(
    tiled.filter((batch) => batch.count > 0 && isControl(batch)).map(({ baseOffset }) => baseOffset),
  );
  const aborted = transactions.aborted.filter(({ lastOffset }) => markers.has(lastOffset));
  const txnIndex = aborted.length > 0 ? buildTxnIndex(aborted) : undefined;
  const segment: Segment = {
    id,
    origin: provenance.origin ?? id,
    baseOffset: range.from,
    endOffset: range.to,
    records: tiled.reduce((sum, batch) => sum + batch.count, 0),
    bytes: log.length,
    indexCrc: crc32c(index),
    timeIndexCrc: crc32c(timeIndex),
    epochs: tiled
      .filter((batch, at) => batch.leaderEpoch !== tiled[at - 1]?.leaderEpoch)
      .map((batch) => [batch.leaderEpoch, batch.baseOffset]),
    firstTimestamp: tiled.find((batch) => batch.count > 0)?.maxTimestamp ?? -1,
    maxTimestamp: tiled.reduce((max, batch) => Math.max(max, batch.maxTimestamp), -1),
    firstAppendedAt: provenance.firstAppendedAt ?? provenance.appendedAt,
    appendedAt: provenance.appendedAt,
    // An unknown time is taken as the latest possible, so that retention deletes nothing early.
    maxRecordTime: provenance.maxRecordTime ?? provenance.appendedAt,
    cleanedTo: provenance.cleanedTo ?? range.from,
    deleteHorizon: horizons.length > 0 ? horizons.reduce((a, b) => Math.min(a, b)) : null,
    ...(txnIndex && {
      txnIndex: {
        crc: crc32c(txnIndex),
        firstOffset: aborted.reduce((least, { firstOffset }) => Math.min(least, firstOffset), range.to),
      },
    }),
    ...(transactions.open.length > 0 && { open: transactions.open }),
  };
  const put = (file: SegmentFile, bytes: Uint8Array) => putObject(view, keyOf(view, segment, file), bytes);
  await Promise.all([
    put("log", log),
    put("index", index),
    put("timeindex", timeIndex),
    txnIndex && put("txnindex", txnIndex),
  ]);
  return segment;
}

/**
 * Every gap that compaction left gets one empty batch. A batch's CRC does not cover its base offset, but with no holes
 * each one follows from its neighbour, so a ranged read can be checked as well as a whole one.
 */
function tile(batches: readonly Batch[], { from, to }: OffsetRange): Batch[] {
  const tiled: Batch[] = [];
  let next = from;
  for (const batch of batches) {
    if (batch.endOffset <= from || batch.baseOffset >= to) continue;
    const [start, end] = [Math.max(batch.baseOffset, from), Math.min(batch.endOffset, to)];
    const splitsRecords = batch.count > 0 && end - start < batch.endOffset - batch.baseOffset;
    if (start !== next || splitsRecords) throw new Error(`batches do not cover offset ${next} of a new segment`);
    const gapBefore = batch.count === 0 && tiled.at(-1)?.count === 0 ? tiled.pop() : undefined;
    tiled.push(
      batch.count > 0 ? batch : emptyBatch(gapBefore?.baseOffset ?? start, end, (gapBefore ?? batch).leaderEpoch),
    );
    next = end;
  }
  if (next !== to) throw new Error(`batches end at offset ${next}, short of a new segment's end at ${to}`);
  return tiled;
}

export function readSegment(view: ReplicaView, segment: Segment): Promise<Batch[]> {
  const key = keyOf(view, segment, "log");
  return readObject(view, { key, offset: firstLive(view, segment), parse: checkedBatches(segment, segment.bytes) });
}

/** A ranged read of the batches that cover `range` or as many as fit in about `bytesMax`, but at least one. */
export async function readSegmentRange(view: ReplicaView, segment: Segment, range: OffsetRange, bytesMax: number) {
  const needsAll = range.from <= segment.baseOffset && range.to >= segment.endOffset && segment.bytes <= bytesMax;
  const index = needsAll ? [] : await readIndex(view, segment);
  // An entry gives a batch's last offset and its position. Batches between two entries are not listed.
  const firstAtOrPast = (offset: number) => index.findLastIndex((entry) => entry.offset < offset) + 1;
  const positionOf = (entry: number) => index[entry]?.position ?? segment.bytes;
  const first = firstAtOrPast(range.from);
  const last = firstAtOrPast(range.to - 1);
  const before = index[first - 1];
  let past = first + 1;
  while (past <= last && positionOf(past + 1) - positionOf(first) <= bytesMax) past++;

  const key = keyOf(view, segment, "log");
  const read = (from: OffsetEntry | undefined, end: number) => {
    const start = from?.position ?? 0;
    const parse = checkedBatches(segment, end - start, from?.offset);
    return readObject(view, { key, range: { start, end }, offset: range.from, parse });
  };
  // A long way between two entries is one large batch: most likely the listed one, which is not wanted.
  const skips = before && first < index.length && positionOf(first) - before.position >= skippableBytesMin;
  const batches = await read(skips ? index[first] : before, positionOf(past));
  const skippedTooFar = skips && batches.every((batch) => batch.baseOffset > range.from);
  const skipped = skippedTooFar ? await read(before, positionOf(first)) : [];
  return [...skipped, ...batches].filter((batch) => batch.endOffset > range.from && batch.baseOffset < range.to);
}

/** An offset below which no record of the segment is as late as `timestamp`. */
export async function skipByTime(view: ReplicaView, segment: Segment, timestamp: number): Promise<number> {
  const [index, times] = await Promise.all([readIndex(view, segment), readTimes(view, segment)]);
  // Both indexes have entries for the same batches. Find the first time entry that reaches `timestamp`: every record up
  // to the entry before it is earlier.
  const reached = times.find((entry) => entry.timestamp >= timestamp)?.offset ?? segment.baseOffset;
  const before = index.findLast((entry) => entry.offset < reached);
  return before ? before.offset + 1 : segment.baseOffset;
}

/** Reads all its files, and throws if any is damaged. */
export async function verifySegment(view: ReplicaView, segment: Segment): Promise<void> {
  await Promise.all([
    readSegment(view, segment),
    readIndex(view, segment),
    readTimes(view, segment),
    readAborted(view, segment),
  ]);
}

/** Throws if the segment's log is gone, at the cost of one byte. */
export async function touchSegment(view: ReplicaView, segment: Segment): Promise<void> {
  const key = keyOf(view, segment, "log");
  await readObject(view, { key, range: { start: 0, end: 1 }, offset: firstLive(view, segment), parse: () => true });
}

export async function readAborted(view: ReplicaView, segment: Segment): Promise<readonly AbortedTransaction[]> {
  return segment.txnIndex ? readIndexFile(view, segment, "txnindex", segment.txnIndex.crc, readTxnIndex) : [];
}

/** For a segment that takes the place of `run`, which are neighbours in order. */
export async function transactionsOf(view: ReplicaView, run: readonly Segment[]): Promise<SegmentTransactions> {
  const aborted = await Promise.all(run.map((segment) => readAborted(view, segment)));
  return { aborted: aborted.flat(), open: run.at(-1)?.open ?? [] };
}

const readIndex = (view: ReplicaView, segment: Segment) =>
  readIndexFile(view, segment, "index", segment.indexCrc, readOffsetIndex);

const readTimes = (view: ReplicaView, segment: Segment) =>
  readIndexFile(view, segment, "timeindex", segment.timeIndexCrc, readTimeIndex);

function readIndexFile<Entry>(
  view: ReplicaView,
  segment: Segment,
  file: SegmentFile,
  crc: number,
  read: (bytes: Uint8Array, baseOffset: number) => readonly Entry[],
): Promise<readonly Entry[]> {
  return readCached(view, {
    key: keyOf(view, segment, file),
    offset: firstLive(view, segment),
    parse(bytes) {
      if (crc32c(bytes) !== crc) throw new CorruptData("its checksum does not match the manifest");
      return read(bytes, segment.baseOffset);
    },
  });
}

/** `firstLastOffset` is what the index says of the first batch, unless the bytes are the segment's first. */
function checkedBatches(segment: Segment, length: number, firstLastOffset?: number) {
  return (bytes: Uint8Array): Batch[] => {
    if (bytes.length !== length) throw new CorruptData(`it has ${bytes.length} bytes where ${length} belong`);
    const batches = splitBatches(bytes);
    let next = firstLastOffset === undefined ? segment.baseOffset : undefined;
    for (const batch of batches) {
      const isInPlace = next === undefined ? batch.endOffset - 1 === firstLastOffset : batch.baseOffset === next;
      const epoch = segment.epochs.findLast(([, startOffset]) => startOffset <= batch.baseOffset)?.[0];
      if (!isInPlace || batch.leaderEpoch !== epoch || batch.endOffset > segment.endOffset) {
        throw new CorruptData("a batch has the wrong offset or epoch");
      }
      next = batch.endOffset;
    }
    return batches;
  };
}

const keyOf = (view: ReplicaView, segment: Segment, file: SegmentFile) =>
  segmentKey(view.head.id, view.replica, segment, file);

const firstLive = (view: ReplicaView, segment: Segment) => Math.max(segment.baseOffset, view.head.logStart);
