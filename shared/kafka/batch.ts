import { limits } from "../limits.ts";
import { type BatchHeader, batchHeaderBytes, finishBatch, noTimestamp } from "./batch-header.ts";
import { concatBytes } from "./bytes.ts";
import { expandsTooFar } from "./compression/compressor.ts";
import { compressors } from "./compression.ts";
import { type Batch, BatchTooLarge, type Codec, type LogRecord, type NewRecord } from "./record.ts";
import { headersMax, readRecords } from "./record-reader.ts";
import { writeRecords } from "./record-writer.ts";

export { emptyBatch, joinBatches, splitBatches, stampBatch, withLogAppendTime } from "./batch-header.ts";

/** Above what is admitted, because a delete horizon lengthens the timestamp delta of every record. */
const readableBytesMax = limits.expandedBatchBytesMax + 16 * limits.recordsPerBatchMax;

export type BatchOptions = Readonly<{ codec: Codec; logAppendTime?: number | undefined }>;

/** One batch of at least one record, at offset 0 in epoch 0. */
export function encodeBatch(records: readonly NewRecord[], { codec, logAppendTime }: BatchOptions): Batch {
  const header: BatchHeader = {
    baseOffset: 0,
    endOffset: records.length,
    leaderEpoch: 0,
    count: records.length,
    maxTimestamp: logAppendTime ?? maxTimestampOf(records),
    codec,
    logAppendTime: logAppendTime !== undefined,
    deleteHorizon: null,
  };
  return buildBatch(header, records, (_, index) => index);
}

/** The records as a consumer sees them. Keys and values may be views of the batch. */
export function decodeRecords(batch: Batch): LogRecord[] {
  return readRecords(batch, { bytes: readableBytesMax, records: Number.POSITIVE_INFINITY, headers: headersMax });
}

/** The same offsets with only `kept`, which are some of its own records in order. With none, `maxTimestamp` is -1. */
export function rewriteBatch(batch: Batch, kept: readonly LogRecord[], deleteHorizon: number | null): Batch {
  let offsetMin = batch.baseOffset;
  for (const { offset } of kept) {
    if (offset < offsetMin || offset >= batch.endOffset) {
      throw new RangeError(`Offset ${offset} is out of order or outside the batch at ${batch.baseOffset}`);
    }
    offsetMin = offset + 1;
  }
  const header = { ...batch, count: kept.length, maxTimestamp: maxTimestampOf(kept), deleteHorizon };
  return buildBatch(header, kept, (record) => record.offset - batch.baseOffset, batch);
}

/** The batch in another codec, with its producer's fields. `records` are its own. */
export function recompress(batch: Batch, records: readonly LogRecord[], codec: Codec): Batch {
  return buildBatch({ ...batch, codec }, records, (record) => record.offset - batch.baseOffset, batch);
}

export function maxTimestampOf(records: readonly NewRecord[]): number {
  return records.reduce((max, record) => Math.max(max, record.timestamp), records[0]?.timestamp ?? noTimestamp);
}

function buildBatch<R extends NewRecord>(
  header: BatchHeader,
  records: readonly R[],
  offsetDeltaOf: (record: R, index: number) => number,
  origin?: Batch,
): Batch {
  const baseTimestamp = header.deleteHorizon ?? records[0]?.timestamp ?? noTimestamp;
  const plain = writeRecords(records, offsetDeltaOf, baseTimestamp, batchHeaderBytes);
  // What could not be read back must never be written.
  if (plain.length - batchHeaderBytes > readableBytesMax) throw expandsTooFar();
  if (records.reduce((sum, record) => sum + record.headers.length, 0) > headersMax) {
    throw new BatchTooLarge(`The records have over ${headersMax} headers in all`);
  }
  if (header.codec === "uncompressed") return finishBatch(plain, header, baseTimestamp, origin);
  const packed = compressors[header.codec].compress(plain.subarray(batchHeaderBytes));
  return finishBatch(concatBytes([plain.subarray(0, batchHeaderBytes), ...packed]), header, baseTimestamp, origin);
}
