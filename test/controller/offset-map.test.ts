import fc from "fast-check";
import { expect, test } from "vitest";
import { OffsetMap } from "../../engine/segments/offset-map.ts";

test("an offset map that is filled to its limit agrees with a Map, for empty, similar and long keys", () => {
  const key = fc.tuple(fc.constantFrom(0, 19, 20, 40), fc.uint8Array({ max: 2, maxLength: 3 }));
  const keys = fc.array(
    key.map(([zeros, end]) => Buffer.concat([Buffer.alloc(zeros), end])),
    { size: "medium" },
  );
  const property = fc.property(keys, keys, fc.nat(), (stored, others, seed) => {
    const model = new Map(stored.map((each, index) => [each.toString("hex"), 2 ** 40 + index]));
    const map = new OffsetMap(model.size, seed);
    for (const [index, each] of stored.entries()) map.set(each, 2 ** 40 + index);
    const asked = [...stored, ...others];
    expect(asked.map((each) => map.get(each))).toEqual(asked.map((each) => model.get(each.toString("hex"))));
    expect(() => map.set(Buffer.from("one too many"), 0)).toThrow("full");
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});
