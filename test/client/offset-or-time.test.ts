import { expect, test } from "vitest";
import { timeMistake } from "../../shared/protocol/groups/offset-or-time.ts";
import { all, useCluster } from "./cluster.ts";

const cluster = useCluster();

test("a consumer refuses a time given as an offset, even when it may be moved", async () => {
  const consumer = cluster.direct.consume({ topic: await cluster.filled(2), from: Date.now(), onReset() {} });
  await expect(all(consumer)).rejects.toThrow(/looks like the time .* give `from` a Date/);
});

test("an offset that the log has reached is never taken for a time", () => {
  expect(timeMistake(1_767_225_600, 1_767_225_600)).toBeUndefined();
  expect(timeMistake(1_767_225_600, 5)).toContain("2026-01-01T00:00:00.000Z");
});
