import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { admitBatches } from "../../shared/kafka/admit.ts";
import {
  decodeRecords,
  emptyBatch,
  encodeBatch,
  joinBatches,
  rewriteBatch,
  splitBatches,
  stampBatch,
  withLogAppendTime,
} from "../../shared/kafka/batch.ts";
import { crc32c } from "../../shared/kafka/crc32c.ts";
import { BatchTooLarge, codecs } from "../../shared/kafka/record.ts";
import { limits } from "../../shared/limits.ts";
import { anyRecords, anyTimestamp, hex, record, runs, text } from "./support.ts";
import vectors from "./vectors.json";

const uncompressed = { codec: "uncompressed" } as const;
const numbered = (records, base = 0) => records.map((each, index) => ({ ...each, offset: base + index }));

test("batches are joined in place only if they follow each other in memory", () => {
  const run = joinBatches([0, 1, 2].map((offset) => emptyBatch(offset, offset + 1, 0))).slice();
  const [first, second, third] = splitBatches(run);
  expect(joinBatches([second, third]).buffer).toBe(run.buffer);
  for (const batches of [[], [second, third], [first, third], [second, first], [first, first]]) {
    expect(splitBatches(joinBatches(batches))).toEqual(batches);
  }
});

/** Through the bytes, so that the header is tested too. */
function readBack(batch) {
  expect(splitBatches(Buffer.from(batch.bytes))).toEqual([batch]);
  return decodeRecords(batch);
}

test("the checksum is CRC-32C, unsigned", () => {
  expect(crc32c(text("123456789"))).toBe(0xe3069283);
});

test("a batch has the bytes that a Kafka client gives it", () => {
  const header = "0000000000000000 0000003a 00000000 02 716a6189 0000 00000000 00000000000003e8 00000000000003e8";
  expect(encodeBatch([record()], uncompressed).bytes).toEqual(
    hex(`${header} ${"ff".repeat(14)} 00000001 10000000026b027600`),
  );
});

test("numbers are zigzag varints: 300 is d804 and -1 is 01", () => {
  const { bytes } = encodeBatch([record(), record({ timestamp: 1300, key: null, value: null })], uncompressed);
  expect(bytes.subarray(70)).toEqual(hex("0e 00 d804 02 01 01 00"));
});

test("the earliest and the latest safe timestamp fit in one batch", () => {
  const times = [Number.MIN_SAFE_INTEGER, Number.MAX_SAFE_INTEGER, Number.MAX_SAFE_INTEGER - 1, 0];
  for (const order of [times, times.slice(1).concat(times[0])]) {
    const batch = encodeBatch(
      order.map((timestamp) => record({ timestamp })),
      uncompressed,
    );
    expect(readBack(batch).map((each) => each.timestamp)).toEqual(order);
  }
});

test("a header key keeps a leading byte order mark", () => {
  const headers = [{ key: "\ufeffid", value: null }];
  expect(readBack(encodeBatch([record({ headers })], uncompressed))[0].headers).toEqual(headers);
});

test("an empty batch covers its offsets", () => {
  const batch = emptyBatch(2 ** 40, 2 ** 40 + 2 ** 31, 3);
  expect(readBack(batch)).toEqual([]);
  expect(batch).toMatchObject({ baseOffset: 2 ** 40, endOffset: 2 ** 40 + 2 ** 31, leaderEpoch: 3, maxTimestamp: -1 });
});

test("what could not be read back is not written", () => {
  const batch = encodeBatch([record(), record()], uncompressed);
  expect(() => encodeBatch([], uncompressed)).toThrow(RangeError);
  expect(() => encodeBatch([record({ timestamp: 1.5 })], uncompressed)).toThrow(RangeError);
  expect(() => emptyBatch(0, 2 ** 31 + 1, 0)).toThrow(RangeError);
  expect(() => rewriteBatch(batch, decodeRecords(batch).reverse(), null)).toThrow(RangeError);
  expect(() => encodeBatch([record({ value: new Uint8Array(20 << 20) })], { codec: "lz4" })).toThrow(BatchTooLarge);
});

test("the largest batch that is admitted can still be read once it has a delete horizon", () => {
  const records = Array(limits.recordsPerRequestMax).fill(record({ value: new Uint8Array(1666) }));
  const [{ batch, records: admitted }] = admitBatches(encodeBatch(records, { codec: "zstd" }).bytes);
  const plain = rewriteBatch({ ...batch, ...uncompressed }, admitted, Number.MAX_SAFE_INTEGER);
  expect(plain.bytes.length).toBeGreaterThan(limits.expandedBatchBytesMax + 61);
  expect(decodeRecords(rewriteBatch(batch, admitted, Number.MAX_SAFE_INTEGER))).toHaveLength(records.length);
});

describe.each(codecs)("%s", (codec) => {
  const fromKafka = Buffer.from(vectors.batches[codec], "base64");

  test("a batch from Kafka's Java client is admitted with its records", () => {
    const [{ batch, records }] = admitBatches(fromKafka);
    const headers = [
      { key: "trace", value: text("a1") },
      { key: "größe", value: null },
    ];
    expect(batch.codec).toBe(codec);
    expect(records).toEqual([
      { offset: 0, timestamp: 1767225600000, key: text("user-1"), value: text("total=12 ".repeat(8)), headers },
      { offset: 1, timestamp: 1767225599000, key: null, value: text(""), headers: [] },
      { offset: 2, timestamp: 1767225600300, key: text("user-1"), value: null, headers: [] },
    ]);
  });

  test("a producer's id, epoch and sequence survive every change", () => {
    const [{ batch, records }] = admitBatches(fromKafka);
    const changed = rewriteBatch(withLogAppendTime(batch, 5), records.slice(1), 9);
    expect(changed.bytes.subarray(43, 57)).toEqual(hex("000000000000002a 0001 00000000"));
  });

  test("any records come back as they were, at the offsets they were stamped with", () => {
    const place = fc.record({ base: fc.maxSafeNat().map((n) => Math.max(n - 100, 0)), epoch: fc.nat() });
    const property = fc.property(anyRecords, place, (records, { base, epoch }) => {
      const batch = encodeBatch(records, { codec });
      const stamped = stampBatch(batch, base, epoch);
      expect(readBack(stamped)).toEqual(numbered(records, base));
      expect(stamped).toMatchObject({ leaderEpoch: epoch, endOffset: base + records.length, codec });
      expect(stamped.maxTimestamp).toBe(Math.max(...records.map((each) => each.timestamp)));
      expect(readBack(batch)).toEqual(numbered(records));
      expect(admitBatches(joinBatches([batch, stamped])).map((each) => each.batch)).toEqual([batch, stamped]);
    });
    fc.assert(property, runs(100));
  });

  test("log append time overrides every timestamp and leaves the records' bytes alone", () => {
    const property = fc.property(anyRecords, anyTimestamp, (records, timestamp) => {
      const batch = encodeBatch(records, { codec });
      const timed = withLogAppendTime(batch, timestamp);
      expect(readBack(timed)).toEqual(numbered(records.map((each) => ({ ...each, timestamp }))));
      expect(timed).toEqual(encodeBatch(records, { codec, logAppendTime: timestamp }));
      expect(timed.bytes.subarray(61)).toEqual(batch.bytes.subarray(61));
      expect(readBack(batch)).toEqual(numbered(records));
    });
    fc.assert(property, runs(40));
  });

  test("a rewritten batch holds what was kept, at its offsets and times", () => {
    const anyTime = fc.option(anyTimestamp, { freq: 2 });
    const property = fc.property(anyRecords, fc.nat(63), anyTime, anyTime, (records, mask, appended, deleteHorizon) => {
      const batch = stampBatch(encodeBatch(records, { codec, logAppendTime: appended ?? undefined }), 2 ** 33, 4);
      const kept = decodeRecords(batch).filter((_, index) => mask & (1 << index));
      const rewritten = rewriteBatch(batch, kept, deleteHorizon);
      const maxTimestamp = kept.length > 0 ? Math.max(...kept.map((each) => each.timestamp)) : -1;
      expect(readBack(rewritten)).toEqual(kept);
      expect(rewritten).toEqual({ ...batch, bytes: rewritten.bytes, count: kept.length, maxTimestamp, deleteHorizon });
    });
    fc.assert(property, runs(100));
  });
});
