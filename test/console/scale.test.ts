import fc from "fast-check";
import { expect, test } from "vitest";
import { blockCount, scaleFor } from "../../console/src/partition/scale.ts";

test("the picture always holds the slowest replica and the log's end", () => {
  const offset = fc.oneof(fc.nat(200), fc.integer({ min: 0, max: 2 ** 50 }));
  fc.assert(
    fc.property(offset, offset, (lowest, lag) => {
      const { start, step } = scaleFor(lowest, lowest + lag);
      expect(start).toBeGreaterThanOrEqual(0);
      expect(start).toBeLessThanOrEqual(lowest);
      expect(start + step * blockCount).toBeGreaterThan(lowest + lag);
    }),
    { seed: 1 },
  );
});

test("a block is one offset while the replicas are close, however long the log", () => {
  expect(scaleFor(1_000_000_000, 1_000_000_020)).toEqual({ start: 999_999_992, step: 1 });
});
