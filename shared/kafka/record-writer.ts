import { allocate } from "./bytes.ts";
import type { NewRecord } from "./record.ts";

/** Below this, twice a timestamp's delta is still exact in a double. */
const exactDeltaMax = 2 ** 52;
const utf8 = new TextEncoder();

/** Lays out uncompressed records in one allocation, after `prefixBytes` that are left for the caller. */
export function writeRecords<R extends NewRecord>(
  records: readonly R[],
  offsetDeltaOf: (record: R, index: number) => number,
  baseTimestamp: number,
  prefixBytes: number,
): Uint8Array {
  const sizes = records.map((record, index) => recordSize(record, offsetDeltaOf(record, index), baseTimestamp));
  const bytes = allocate(sizes.reduce((sum, size) => sum + varintSize(size) + size, prefixBytes));
  let at = prefixBytes;
  records.forEach((record, index) => {
    // The byte after the length holds the record's attributes, of which there are none.
    at = writeVarint(bytes, at, sizes[index] ?? 0) + 1;
    at = writeVarint(bytes, at, timestampDelta(record.timestamp, baseTimestamp));
    at = writeVarint(bytes, at, offsetDeltaOf(record, index));
    at = writeField(bytes, at, record.key);
    at = writeField(bytes, at, record.value);
    at = writeVarint(bytes, at, record.headers.length);
    for (const header of record.headers) at = writeField(bytes, writeText(bytes, at, header.key), header.value);
  });
  return bytes;
}

function recordSize(record: NewRecord, offsetDelta: number, baseTimestamp: number): number {
  let size = 1 + varintSize(timestampDelta(record.timestamp, baseTimestamp)) + varintSize(offsetDelta);
  size += fieldSize(record.key) + fieldSize(record.value) + varintSize(record.headers.length);
  for (const header of record.headers) {
    const keyBytes = Buffer.byteLength(header.key);
    size += varintSize(keyBytes) + keyBytes + fieldSize(header.value);
  }
  return size;
}

function timestampDelta(timestamp: number, base: number): number | bigint {
  if (!Number.isSafeInteger(timestamp)) throw new RangeError(`The timestamp ${timestamp} is not a safe integer`);
  return Math.abs(timestamp - base) < exactDeltaMax ? timestamp - base : BigInt(timestamp) - BigInt(base);
}

function fieldSize(field: Uint8Array | null): number {
  return field === null ? 1 : varintSize(field.length) + field.length;
}

function writeField(bytes: Uint8Array, at: number, field: Uint8Array | null): number {
  if (field === null) return writeVarint(bytes, at, -1);
  const start = writeVarint(bytes, at, field.length);
  bytes.set(field, start);
  return start + field.length;
}

function writeText(bytes: Uint8Array, at: number, text: string): number {
  const length = Buffer.byteLength(text);
  const start = writeVarint(bytes, at, length);
  if (length === text.length)
    for (let index = 0; index < length; index++) bytes[start + index] = text.charCodeAt(index);
  else utf8.encodeInto(text, bytes.subarray(start));
  return start + length;
}

function varintSize(value: number | bigint): number {
  // A delta between safe integers that is too wide for a double takes 54 or 55 bits.
  if (typeof value === "bigint") return 8;
  let size = 1;
  for (let limit = 64; value >= limit || value < -limit; limit *= 128) size++;
  return size;
}

/** Zigzag, low seven bits first. Returns the position after it. */
function writeVarint(bytes: Uint8Array, start: number, value: number | bigint): number {
  let at = start;
  let rest: number;
  if (typeof value === "bigint") {
    const zigzag = value < 0n ? -2n * value - 1n : 2n * value;
    bytes[at++] = Number(zigzag & 0x7fn) | 0x80;
    rest = Number(zigzag >> 7n);
  } else {
    rest = value < 0 ? -2 * value - 1 : 2 * value;
  }
  for (; rest >= 0x80; rest = Math.floor(rest / 0x80)) bytes[at++] = (rest & 0x7f) | 0x80;
  bytes[at] = rest;
  return at + 1;
}
