// Everything that can be done to a batch without opening its records, and so without loading a compressor.
import {
  allocate,
  concatBytes,
  copyOf,
  plainView,
  readInt32,
  readInt64,
  spanOf,
  writeInt32,
  writeInt64,
} from "./bytes.ts";
import { crc32c } from "./crc32c.ts";
import { type Batch, CorruptData, codecs } from "./record.ts";

/** Where each field of a v2 batch starts. Of the two bytes of attributes only the second is in use. */
const at = {
  baseOffset: 0,
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  baseTimestamp: 27,
  maxTimestamp: 35,
  producer: 43,
  count: 57,
} as const;

export const batchHeaderBytes = 61;
export const noTimestamp = -1;
/** A batch states its last offset as an int32 above its first. */
export const batchOffsetsMax = 2 ** 31;

const magic = 2;
const attribute = {
  codec: 0x07,
  logAppendTime: 0x08,
  transactional: 0x10,
  control: 0x20,
  deleteHorizon: 0x40,
} as const;

export type BatchHeader = Omit<Batch, "bytes">;

/** Cuts a run of batches into views, checking the length, magic and CRC of each. */
export function splitBatches(bytes: Uint8Array): Batch[] {
  const all = plainView(bytes);
  const batches: Batch[] = [];
  for (let position = 0; position < all.length; ) {
    const batch = readBatch(all, position);
    batches.push(batch);
    position += batch.bytes.length;
  }
  return batches;
}

/** Batches that were cut from one run, and still follow each other, are not copied. */
export function joinBatches(batches: readonly Batch[]): Uint8Array {
  const parts = batches.map((batch) => batch.bytes);
  return spanOf(parts) ?? concatBytes(parts);
}

/** The batch at its place in the log, as a copy unless it is there already. The CRC covers neither field. */
export function stampBatch(batch: Batch, baseOffset: number, leaderEpoch: number): Batch {
  if (batch.baseOffset === baseOffset && batch.leaderEpoch === leaderEpoch) return batch;
  return stampInto(allocate(batch.bytes.length), batch, baseOffset, leaderEpoch);
}

/** The same, always as a copy, which fills `bytes`. */
export function stampInto(bytes: Uint8Array, batch: Batch, baseOffset: number, leaderEpoch: number): Batch {
  bytes.set(batch.bytes);
  writeInt64(bytes, at.baseOffset, baseOffset);
  writeInt32(bytes, at.leaderEpoch, leaderEpoch);
  return { ...batch, bytes, baseOffset, endOffset: baseOffset + (batch.endOffset - batch.baseOffset), leaderEpoch };
}

/** A copy whose records all read as having this timestamp. */
export function withLogAppendTime(batch: Batch, time: number): Batch {
  const header = { ...batch, logAppendTime: true, maxTimestamp: time };
  return finishBatch(copyOf(batch.bytes), header, baseTimestampOf(batch), batch);
}

/** A copy whose header states this as its records' largest timestamp. */
export function withMaxTimestamp(batch: Batch, maxTimestamp: number): Batch {
  return finishBatch(copyOf(batch.bytes), { ...batch, maxTimestamp }, baseTimestampOf(batch), batch);
}

/** Stands for offsets whose records compaction has removed. */
export function emptyBatch(baseOffset: number, endOffset: number, leaderEpoch: number): Batch {
  const header: BatchHeader = {
    baseOffset,
    endOffset,
    leaderEpoch,
    count: 0,
    maxTimestamp: noTimestamp,
    codec: "uncompressed",
    logAppendTime: false,
    deleteHorizon: null,
  };
  return finishBatch(allocate(batchHeaderBytes), header, noTimestamp);
}

/** What the records' timestamp deltas are relative to. */
export function baseTimestampOf(batch: Batch): number {
  return readInt64(batch.bytes, at.baseTimestamp);
}

/** The fields that an idempotent producer sets. The id is -1 for any other. */
export function producerOf({ bytes }: Batch) {
  const producerEpoch = readInt32(bytes, at.producer + 8) >> 16;
  return {
    producerId: readInt64(bytes, at.producer),
    producerEpoch,
    firstSequence: readInt32(bytes, at.producer + 10),
  };
}

export const isControl = ({ bytes }: Batch): boolean => (attributesOf(bytes) & attribute.control) !== 0;

/** A copy that belongs to this producer's transaction, and has no sequence. */
export function asTransactional(batch: Batch, producerId: number, producerEpoch: number, control = false): Batch {
  const bytes = copyOf(batch.bytes);
  bytes[at.attributes + 1] = attributesOf(bytes) | attribute.transactional | (control ? attribute.control : 0);
  writeInt64(bytes, at.producer, producerId);
  writeInt32(bytes, at.producer + 8, producerEpoch << 16);
  writeInt32(bytes, at.producer + 10, -1);
  writeInt32(bytes, at.crc, crc32c(bytes.subarray(at.attributes)));
  return { ...batch, bytes };
}

export function belongsToTransaction(batch: Batch): boolean {
  return (attributesOf(batch.bytes) & (attribute.transactional | attribute.control)) !== 0;
}

/** Writes the header in front of the records in `bytes`. A batch made from another keeps its producer's fields. */
export function finishBatch(bytes: Uint8Array, header: BatchHeader, baseTimestamp: number, origin?: Batch): Batch {
  const { baseOffset, endOffset, leaderEpoch, count, maxTimestamp, codec, logAppendTime, deleteHorizon } = header;
  if (!(endOffset > baseOffset && endOffset - baseOffset <= batchOffsetsMax)) {
    throw new RangeError(`A batch cannot cover the offsets from ${baseOffset} up to ${endOffset}`);
  }
  writeInt64(bytes, at.baseOffset, baseOffset);
  writeInt32(bytes, at.length, bytes.length - at.leaderEpoch);
  writeInt32(bytes, at.leaderEpoch, leaderEpoch);
  bytes[at.magic] = magic;
  bytes[at.attributes + 1] =
    codecs.indexOf(codec) |
    (origin ? attributesOf(origin.bytes) & (attribute.transactional | attribute.control) : 0) |
    (logAppendTime ? attribute.logAppendTime : 0) |
    (deleteHorizon === null ? 0 : attribute.deleteHorizon);
  writeInt32(bytes, at.lastOffsetDelta, endOffset - baseOffset - 1);
  writeInt64(bytes, at.baseTimestamp, baseTimestamp);
  writeInt64(bytes, at.maxTimestamp, maxTimestamp);
  for (let index = at.producer; index < at.count; index++) bytes[index] = origin?.bytes[index] ?? 0xff;
  writeInt32(bytes, at.count, count);
  writeInt32(bytes, at.crc, crc32c(bytes.subarray(at.attributes)));
  return { bytes, baseOffset, endOffset, leaderEpoch, count, maxTimestamp, codec, logAppendTime, deleteHorizon };
}

function attributesOf(bytes: Uint8Array): number {
  return bytes[at.attributes + 1] ?? 0;
}

function corrupt(position: number, fault: string): CorruptData {
  return new CorruptData(`The batch at byte ${position} ${fault}`);
}

function checkedBytes(all: Uint8Array, position: number): Uint8Array {
  const left = all.length - position;
  // Before the length, so that an older message format, or something else altogether, is named as such.
  if (left > at.magic && all[position + at.magic] !== magic) {
    throw corrupt(position, `has magic ${all[position + at.magic]}; only Kafka's v2 record batches are read`);
  }
  if (left < batchHeaderBytes) throw corrupt(position, `is cut short: ${left} bytes are less than a header`);
  const size = at.leaderEpoch + readInt32(all, position + at.length);
  if (size < batchHeaderBytes) throw corrupt(position, `states a size of ${size} bytes, less than a header`);
  if (size > left) throw corrupt(position, `is cut short: it states ${size} bytes and has ${left}`);
  const bytes = size === all.length ? all : all.subarray(position, position + size);
  if (readInt32(bytes, at.crc) >>> 0 !== crc32c(bytes.subarray(at.attributes))) {
    throw corrupt(position, "fails its CRC check");
  }
  return bytes;
}

function readBatch(all: Uint8Array, position: number): Batch {
  const bytes = checkedBytes(all, position);
  const attributes = attributesOf(bytes);
  const codec = codecs[attributes & attribute.codec];
  if (codec === undefined) throw corrupt(position, `names the unknown codec ${attributes & attribute.codec}`);

  const baseOffset = readInt64(bytes, at.baseOffset);
  const offsets = readInt32(bytes, at.lastOffsetDelta) + 1;
  const endOffset = baseOffset + offsets;
  if (baseOffset < 0 || offsets < 1 || !Number.isSafeInteger(endOffset)) {
    throw corrupt(position, `states an impossible range of ${offsets} offsets from ${baseOffset}`);
  }
  const count = readInt32(bytes, at.count);
  if (count < 0 || count > offsets) throw corrupt(position, `states a count of ${count} records in ${offsets} offsets`);

  const baseTimestamp = readInt64(bytes, at.baseTimestamp);
  const maxTimestamp = readInt64(bytes, at.maxTimestamp);
  if (!Number.isSafeInteger(baseTimestamp) || !Number.isSafeInteger(maxTimestamp)) {
    throw corrupt(position, "has a timestamp beyond 2^53 milliseconds");
  }
  return {
    bytes,
    baseOffset,
    endOffset,
    leaderEpoch: readInt32(bytes, at.leaderEpoch),
    count,
    maxTimestamp,
    codec,
    logAppendTime: (attributes & attribute.logAppendTime) !== 0,
    deleteHorizon: attributes & attribute.deleteHorizon ? baseTimestamp : null,
  };
}
