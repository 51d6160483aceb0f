import { noTimestamp } from "./batch-header.ts";
import { readInt32, readInt64, writeInt32, writeInt64 } from "./bytes.ts";
import { type Batch, CorruptData } from "./record.ts";

/** Kafka's default `index.interval.bytes`. */
export const indexIntervalBytes = 4096;
/** Both indexes hold offsets as an int32 above the segment's base, so a segment covers no more than this. */
export const segmentOffsetsMax = 2 ** 31;

const offsetEntryBytes = 8;
const timeEntryBytes = 12;

/** The batch that starts at `position` has `offset` as its last. The first batch never has an entry. */
export type OffsetEntry = Readonly<{ offset: number; position: number }>;

/** `timestamp` is the largest up to `offset`, the last offset of the first batch to reach it. It is never negative. */
export type TimeEntry = Readonly<{ timestamp: number; offset: number }>;

export type Indexes = Readonly<{ index: Uint8Array; timeIndex: Uint8Array }>;

/** The indexes that Kafka leaves after appending these batches one at a time and rolling the segment. */
export function buildIndexes(batches: readonly Batch[]): Indexes {
  const baseOffset = batches[0]?.baseOffset ?? 0;
  const offsets: OffsetEntry[] = [];
  const times: TimeEntry[] = [];
  let latest: TimeEntry | undefined;
  const indexLatest = () => {
    if (latest !== undefined && latest !== times.at(-1)) times.push(latest);
  };

  let position = 0;
  let indexedPosition = 0;
  for (const batch of batches) {
    const offset = batch.endOffset - 1;
    if (offset - baseOffset >= segmentOffsetsMax) {
      throw new RangeError(`Offset ${offset} is too far from ${baseOffset} to be in the same segment`);
    }
    if (batch.maxTimestamp > (latest?.timestamp ?? noTimestamp)) latest = { timestamp: batch.maxTimestamp, offset };
    if (position - indexedPosition > indexIntervalBytes) {
      offsets.push({ offset, position });
      indexLatest();
      indexedPosition = position;
    }
    position += batch.bytes.length;
  }
  indexLatest();

  const index = new Uint8Array(offsets.length * offsetEntryBytes);
  offsets.forEach((entry, n) => {
    writeInt32(index, n * offsetEntryBytes, entry.offset - baseOffset);
    writeInt32(index, n * offsetEntryBytes + 4, entry.position);
  });
  const timeIndex = new Uint8Array(times.length * timeEntryBytes);
  times.forEach((entry, n) => {
    writeInt64(timeIndex, n * timeEntryBytes, entry.timestamp);
    writeInt32(timeIndex, n * timeEntryBytes + 8, entry.offset - baseOffset);
  });
  return { index, timeIndex };
}

/** An index has no checksum of its own: this checks only that it is whole and in order. */
export function readOffsetIndex(bytes: Uint8Array, baseOffset: number): OffsetEntry[] {
  let previous: OffsetEntry = { offset: baseOffset - 1, position: -1 };
  return readEntries("offset index", bytes, offsetEntryBytes, (at) => {
    const entry = { offset: baseOffset + readInt32(bytes, at), position: readInt32(bytes, at + 4) };
    if (entry.offset <= previous.offset || entry.position <= previous.position) return undefined;
    previous = entry;
    return entry;
  });
}

export function readTimeIndex(bytes: Uint8Array, baseOffset: number): TimeEntry[] {
  let previous: TimeEntry = { timestamp: noTimestamp, offset: baseOffset - 1 };
  return readEntries("time index", bytes, timeEntryBytes, (at) => {
    const entry = { timestamp: readInt64(bytes, at), offset: baseOffset + readInt32(bytes, at + 8) };
    if (entry.offset <= previous.offset || entry.timestamp <= previous.timestamp) return undefined;
    previous = entry;
    return Number.isSafeInteger(entry.timestamp) ? entry : undefined;
  });
}

function readEntries<Entry>(
  name: string,
  bytes: Uint8Array,
  entryBytes: number,
  entryAt: (at: number) => Entry | undefined,
): Entry[] {
  if (bytes.length % entryBytes !== 0) {
    throw new CorruptData(`The ${name} has ${bytes.length} bytes, which is not a multiple of ${entryBytes}`);
  }
  const entries: Entry[] = [];
  for (let at = 0; at < bytes.length; at += entryBytes) {
    const entry = entryAt(at);
    if (entry === undefined) throw new CorruptData(`Entry ${entries.length} of the ${name} is out of order or range`);
    entries.push(entry);
  }
  return entries;
}
