import assert from "node:assert/strict";
import fc from "fast-check";
import snappyjs from "snappyjs";
import { describe, expect, test } from "vitest";
import { admitBatches } from "../../shared/kafka/admit.ts";
import { decodeRecords, encodeBatch, splitBatches } from "../../shared/kafka/batch.ts";
import { compressors } from "../../shared/kafka/compression.ts";
import { codecs } from "../../shared/kafka/record.ts";
import { limits } from "../../shared/limits.ts";
import { referenceRecords } from "./reference.ts";
import { anyBytes, anyDamage, anyRecords, resealed, runs, unlessCorrupt } from "./support.ts";
import vectors from "./vectors.json";

// Making records costs far more than damaging them, so each is used many times.
const samples = fc.sample(anyRecords, { ...runs(1), numRuns: 60 });
const recordsIn = (bytes) => unlessCorrupt(() => splitBatches(bytes).flatMap(decodeRecords));

/** `check` returns what was read, if anything. A run that only ever saw one outcome has tested too little. */
function fuzz(inputs, count, check) {
  const outcomes = new Set();
  const property = fc.property(fc.nat(inputs.length - 1), anyDamage, (n, damage) => {
    outcomes.add(check(inputs[n], damage) === undefined);
  });
  fc.assert(property, runs(count));
  expect(outcomes.size).toBe(2);
}

describe.each(codecs)("%s", (codec) => {
  const batches = [
    ...samples.map((records) => encodeBatch(records, { codec }).bytes),
    Buffer.from(vectors.batches[codec], "base64"),
  ];

  test("damage never changes a record's content unnoticed", () => {
    // The CRC does not cover the base offset.
    const contents = (records) => records.map((record) => ({ ...record, offset: 0 }));
    fuzz(batches, 1500, (bytes, damage) => {
      const damaged = damage(bytes);
      const records = recordsIn(damaged);
      if (records && damaged.length > 0) assert.deepEqual(contents(records), contents(recordsIn(bytes)));
      return records;
    });
  });

  test("with its CRC repaired, a damaged batch is refused or read as it stands", () => {
    fuzz(batches, 2500, (bytes, damage) => {
      const damaged = resealed(damage(bytes));
      const records = recordsIn(damaged);
      const admitted = unlessCorrupt(() => admitBatches(damaged));
      if (admitted) assert.deepEqual(admitted[0].records, records);
      if (records?.length) {
        const body = damaged.subarray(61);
        const plain = compressors[codecs[damaged[22] & 7]]?.decompress(body, limits.expandedBatchBytesMax) ?? body;
        assert.deepEqual(records, referenceRecords(damaged, plain));
      }
      return records;
    });
  });

  test("records damaged before compression are read exactly when the reference reads them", () => {
    const plains = samples.map((records) => encodeBatch(records, { codec: "uncompressed" }).bytes);
    fuzz(plains, 1000, (bytes, damage) => {
      const body = damage(bytes.subarray(61));
      const parts = [bytes.subarray(0, 61), ...(compressors[codec]?.compress(body) ?? [body])];
      const damaged = resealed(Buffer.concat(parts), (header) => header.writeUInt8(codecs.indexOf(codec), 22));
      const records = recordsIn(damaged);
      assert.deepEqual(records, referenceRecords(damaged, body));
      return records;
    });
  });
});

test("a damaged bare snappy block is refused, or read as snappyjs reads it", () => {
  const blocks = fc.sample(anyBytes(20), { ...runs(1), numRuns: 60 }).map((plain) => snappyjs.compress(plain));
  fuzz(blocks, 2000, (block, damage) => {
    const damaged = damage(block);
    const plain = unlessCorrupt(() => compressors.snappy.decompress(damaged, 1 << 20));
    if (plain) assert.deepEqual(plain, snappyjs.uncompress(damaged));
    return plain;
  });
});

test("a damaged frame with checksums is refused, or gives its content", () => {
  const frames = ["lz4 -B4 -BD", "lz4 -B4 -BX --content-size", "zstd -19", "zstd --long=30"].map((command) => {
    const bytes = Buffer.from(vectors.frames[command], "base64");
    const read = (input) => compressors[command.split(" ")[0]].decompress(input, 1 << 20);
    return { bytes, read, content: read(bytes) };
  });
  fuzz(frames, 2000, ({ bytes, read, content }, damage) => {
    const plain = unlessCorrupt(() => read(damage(bytes)));
    if (plain?.length) assert.equal(Buffer.compare(plain, content), 0);
    return plain;
  });
});
