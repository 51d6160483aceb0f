import { baseTimestampOf, batchHeaderBytes } from "./batch-header.ts";
import { expandsTooFar } from "./compression/compressor.ts";
import { compressors } from "./compression.ts";
import { type Batch, BatchTooLarge, CorruptData, type LogRecord, type RecordHeader } from "./record.ts";

/** What may still be read. A record or a header takes far more memory than its bytes, so each is counted too. */
export type Allowance = { bytes: number; records: number; headers: number; readonly recordsMax?: number };

/** Just more than fit in a JSON request, and few enough for half of a function's memory. */
export const headersMax = 700_000;

/** A length, attributes, two deltas, two null fields and no headers. */
const recordBytesMin = 7;
const headerBytesMin = 2;
/** Seven bytes hold 49 bits, which a double adds up exactly. */
const exactVarintBytesMax = 7;
const varlongBytesMax = 10;
/** Up to here, building ASCII text by hand beats a call into the decoder. */
const shortTextBytesMax = 12;

const utf8 = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true });
const noHeaders: readonly RecordHeader[] = Object.freeze([]);

/** Reads and checks every record, and takes what it used from `allowance`. Keys and values are views. */
export function readRecords(batch: Batch, allowance: Allowance): LogRecord[] {
  if (batch.codec === "uncompressed" || batch.bytes.length === batchHeaderBytes) {
    return new RecordReader(batch.bytes, batchHeaderBytes, allowance).readAll(batch);
  }
  const plain = compressors[batch.codec].decompress(batch.bytes.subarray(batchHeaderBytes), allowance.bytes);
  return new RecordReader(plain, 0, allowance).readAll(batch);
}

class RecordReader {
  private readonly bytes: Uint8Array;
  private readonly allowance: Allowance;
  private at: number;
  /** Where the record being read ends. */
  private end: number;
  private index = 0;

  constructor(bytes: Uint8Array, start: number, allowance: Allowance) {
    this.bytes = bytes;
    this.allowance = allowance;
    this.at = start;
    this.end = bytes.length;
  }

  readAll(batch: Batch): LogRecord[] {
    const size = this.end - this.at;
    if (batch.count * recordBytesMin > size) throw falseCount(batch, "fewer");
    this.allowance.bytes -= size;
    this.allowance.records -= batch.count;
    if (this.allowance.bytes < 0) throw expandsTooFar();
    if (this.allowance.records < 0) throw new BatchTooLarge(`There are over ${this.allowance.recordsMax} records`);

    const baseTimestamp = baseTimestampOf(batch);
    const records: LogRecord[] = [];
    for (let offsetMin = batch.baseOffset; this.index < batch.count; this.index++) {
      if (this.at === this.bytes.length) throw falseCount(batch, String(this.index));
      const record = this.record(batch, baseTimestamp);
      if (record.offset < offsetMin || record.offset >= batch.endOffset) {
        throw this.corrupt(`has offset delta ${record.offset - batch.baseOffset}, out of order or outside its batch`);
      }
      offsetMin = record.offset + 1;
      records.push(record);
    }
    if (this.at < this.bytes.length) throw falseCount(batch, "more");
    return records;
  }

  private record(batch: Batch, baseTimestamp: number): LogRecord {
    this.end = this.bytes.length;
    const length = this.length(this.varint());
    this.end = this.at + length;
    this.byte(); // Attributes: Kafka defines none for a record.
    const created = this.timestamp(baseTimestamp);
    const offset = batch.baseOffset + this.varint();
    const key = this.field();
    const value = this.field();
    const headers = this.headers();
    if (this.at < this.end) throw this.corrupt("is shorter than its stated length");
    return { offset, timestamp: batch.logAppendTime ? batch.maxTimestamp : created, key, value, headers };
  }

  private headers(): readonly RecordHeader[] {
    const count = this.varint();
    if (count === 0) return noHeaders;
    if (count < 0 || count * headerBytesMin > this.end - this.at) throw this.corrupt(`cannot hold ${count} headers`);
    this.allowance.headers -= count;
    if (this.allowance.headers < 0) throw new BatchTooLarge(`The records have over ${headersMax} headers in all`);
    const headers: RecordHeader[] = [];
    while (headers.length < count) headers.push({ key: this.text(), value: this.field() });
    return headers;
  }

  private field(): Uint8Array | null {
    const length = this.varint();
    if (length === -1) return null;
    const start = this.at;
    this.at += this.length(length);
    return this.bytes.subarray(start, this.at);
  }

  private text(): string {
    const length = this.length(this.varint());
    const start = this.at;
    this.at += length;
    if (length <= shortTextBytesMax) {
      let text = "";
      for (let at = start; at < this.at && (this.bytes[at] ?? 0) < 0x80; at++) {
        text += String.fromCharCode(this.bytes[at] ?? 0);
      }
      if (text.length === length) return text;
    }
    try {
      return utf8.decode(this.bytes.subarray(start, this.at));
    } catch {
      throw this.corrupt("has a header key that is not UTF-8");
    }
  }

  private length(stated: number): number {
    if (stated >= 0 && stated <= this.end - this.at) return stated;
    throw this.corrupt(`states a length of ${stated} bytes where ${this.end - this.at} are left`);
  }

  private timestamp(base: number): number {
    const start = this.at;
    let timestamp = base + this.varint();
    if (this.at - start > exactVarintBytesMax) {
      const zigzag = this.bytes
        .subarray(start, this.at)
        .reduceRight((sum, byte) => (sum << 7n) | BigInt(byte & 0x7f), 0n);
      timestamp = Number(BigInt(base) + ((zigzag >> 1n) ^ -(zigzag & 1n)));
    }
    if (!Number.isSafeInteger(timestamp)) throw this.corrupt("has a timestamp beyond 2^53 milliseconds");
    return timestamp;
  }

  /** Zigzag, low seven bits first. Rounded if it is beyond the safe integers. */
  private varint(): number {
    const start = this.at;
    let byte = this.byte();
    const negative = byte & 1;
    let magnitude = (byte & 0x7f) >> 1;
    for (let scale = 64; byte >= 0x80; scale *= 0x80) {
      if (this.at - start === varlongBytesMax) throw this.corrupt("has a number that never ends");
      byte = this.byte();
      magnitude += (byte & 0x7f) * scale;
    }
    return negative ? -magnitude - 1 : magnitude;
  }

  private byte(): number {
    if (this.at >= this.end) throw this.corrupt("is cut short");
    return this.bytes[this.at++] ?? 0;
  }

  private corrupt(fault: string): CorruptData {
    return new CorruptData(`Record ${this.index} of a batch ${fault}`);
  }
}

function falseCount(batch: Batch, held: string): CorruptData {
  return new CorruptData(`A batch states a count of ${batch.count} records and holds ${held}`);
}
