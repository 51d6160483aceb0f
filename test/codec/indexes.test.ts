import fc from "fast-check";
import { expect, test } from "vitest";
import { emptyBatch, joinBatches } from "../../shared/kafka/batch.ts";
import { buildIndexes, readOffsetIndex, readTimeIndex } from "../../shared/kafka/indexes.ts";
import { anyDamage, anyTimestamp, hex, runs, unlessCorrupt } from "./support.ts";

const base = 2 ** 40;

/** Indexing looks only at a batch's size and header. */
function segmentOf(shapes) {
  let offset = base;
  return shapes.map(([size, offsets, maxTimestamp]) => {
    offset += offsets;
    return { ...emptyBatch(offset - offsets, offset, 0), bytes: new Uint8Array(size), maxTimestamp };
  });
}

const anySegment = fc
  .array(fc.tuple(fc.integer({ min: 61, max: 6000 }), fc.integer({ min: 1, max: 1e6 }), anyTimestamp), {
    maxLength: 30,
    size: "max",
  })
  .map(segmentOf);

test("an entry names a batch's last offset, once more than 4096 bytes have gone before it", () => {
  const batches = segmentOf([
    [4096, 2, 50],
    [100, 3, 70],
    [5000, 1, 70],
    [100, 4, 60],
    [100, 1, 90],
  ]);
  const { index, timeIndex } = buildIndexes(batches);
  expect(index).toEqual(hex("00000005 00001064 00000009 000023ec"));
  expect(timeIndex).toEqual(hex("0000000000000046 00000004 000000000000005a 0000000a"));
});

test("a small segment with no timestamps has empty indexes", () => {
  expect(buildIndexes([emptyBatch(5, 9, 0)])).toEqual({ index: hex(""), timeIndex: hex("") });
});

test("a segment cannot span more offsets than an entry can name", () => {
  const widest = [emptyBatch(0, 2 ** 31, 0)];
  expect(buildIndexes(widest).index).toHaveLength(0);
  expect(() => buildIndexes([...widest, emptyBatch(2 ** 31, 2 ** 31 + 1, 0)])).toThrow(RangeError);
});

test("every entry is true of the segment, and the last time entry has its largest timestamp", () => {
  const property = fc.property(anySegment, (batches) => {
    const { index, timeIndex } = buildIndexes(batches);
    for (const { offset, position } of readOffsetIndex(index, base)) {
      expect(batches.some((batch) => batch.endOffset === offset + 1)).toBe(true);
      expect(joinBatches(batches.filter((batch) => batch.endOffset <= offset)).length).toBe(position);
    }
    const times = readTimeIndex(timeIndex, base);
    for (const { timestamp, offset } of times) {
      expect(batches.find((batch) => batch.maxTimestamp >= timestamp)).toMatchObject({
        maxTimestamp: timestamp,
        endOffset: offset + 1,
      });
    }
    expect(times.at(-1)?.timestamp ?? -1).toBe(Math.max(-1, ...batches.map((batch) => batch.maxTimestamp)));
  });
  fc.assert(property, runs(100));
});

test.each([
  {
    kind: "index",
    read: readOffsetIndex,
    size: 8,
    entryAt: (b, at) => [base + b.readInt32BE(at), b.readInt32BE(at + 4)],
  },
  {
    kind: "timeIndex",
    read: readTimeIndex,
    size: 12,
    entryAt: (b, at) => [Number(b.readBigInt64BE(at)), base + b.readInt32BE(at + 8)],
  },
])("a damaged $kind is read exactly when it is still whole and rising", ({ kind, read, size, entryAt }) => {
  const outcomes = new Set();
  const property = fc.property(anySegment, anyDamage, (batches, damage) => {
    const bytes = Buffer.from(damage(buildIndexes(batches)[kind]));
    const entries = Array.from({ length: Math.floor(bytes.length / size) }, (_, n) => entryAt(bytes, n * size));
    const floor = kind === "index" ? [base - 1, -1] : [-1, base - 1];
    const rising = entries.every((entry, n) =>
      entry.every((value, field) => value > (entries[n - 1] ?? floor)[field] && value < 2 ** 53),
    );
    const sound = rising && bytes.length % size === 0;
    expect(unlessCorrupt(() => read(bytes, base).map(Object.values))).toEqual(sound ? entries : undefined);
    outcomes.add(sound);
  });
  fc.assert(property, runs(1000));
  expect(outcomes.size).toBe(2);
});
