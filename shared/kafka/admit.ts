import { limits } from "../limits.ts";
import { maxTimestampOf } from "./batch.ts";
import { belongsToTransaction, isControl, splitBatches, withMaxTimestamp } from "./batch-header.ts";
import { type Batch, CorruptData, type LogRecord } from "./record.ts";
import { type Allowance, headersMax, readRecords } from "./record-reader.ts";

export type AdmittedBatch = Readonly<{ batch: Batch; records: LogRecord[] }>;

/**
 * Checks a client's batches in full, so that the log can later trust their headers without opening them.
 * The limits on expansion and on records hold for all of them together, and throw BatchTooLarge.
 */
export function admitBatches(bytes: Uint8Array): AdmittedBatch[] {
  const allowance = allowanceOf(limits.recordsPerRequestMax);
  if (bytes.length === 0) throw new CorruptData("There is no batch: the body is empty");
  return splitBatches(bytes).map((batch, index) => {
    try {
      if (belongsToTransaction(batch))
        throw new CorruptData("Transactional and control batches are not supported here");
      const records = admittedRecords(batch, allowance);
      const maxTimestamp = maxTimestampOf(records);
      if (batch.maxTimestamp === maxTimestamp) return { batch, records };
      throw new CorruptData(`A batch states a max timestamp of ${batch.maxTimestamp}; its records' is ${maxTimestamp}`);
    } catch (error) {
      if (error instanceof CorruptData) error.message += ` (batch ${index})`;
      throw error;
    }
  });
}

/** The same for a Kafka producer's batch. As in Kafka, a wrong max timestamp is corrected: some clients send -1. */
export function admitBatch(batch: Batch): AdmittedBatch {
  if (isControl(batch)) throw new CorruptData("Only the server may write a control batch");
  const records = admittedRecords(batch, allowanceOf(limits.recordsPerBatchMax));
  const maxTimestamp = maxTimestampOf(records);
  return { batch: batch.maxTimestamp === maxTimestamp ? batch : withMaxTimestamp(batch, maxTimestamp), records };
}

function allowanceOf(recordsMax: number): Allowance {
  return { bytes: limits.expandedBatchBytesMax, records: recordsMax, recordsMax, headers: headersMax };
}

function admittedRecords(batch: Batch, allowance: Allowance): LogRecord[] {
  if (batch.deleteHorizon !== null) throw new CorruptData("Only compaction may give a batch a delete horizon");
  // The reader holds offsets to rising within the batch, so as many records as offsets leaves no gap.
  const offsets = batch.endOffset - batch.baseOffset;
  if (batch.count !== offsets) {
    throw new CorruptData(`A batch states a count of ${batch.count} records in ${offsets} offsets`);
  }
  return readRecords(batch, allowance);
}
