import { expect, test } from "vitest";
import { FailedProducers } from "../../engine/leader/group-commit/failed-producers.ts";
import { LogError } from "../../shared/errors.ts";

test("a failure is dropped once no retry can need it, and a recent one still refuses the next batch", () => {
  let now = 0;
  const failed = new FailedProducers({ now: () => now });
  const error = new LogError("NOT_ENOUGH_REPLICAS", "two brokers are down");
  const batchOf = (producerId, firstSequence) => ({ producerId, producerEpoch: 0, firstSequence });
  for (let producerId = 0; producerId < 100; producerId++) {
    now += 10_000;
    failed.note(batchOf(producerId, 0), error);
  }
  expect(failed.size).toBe(3);
  expect(failed.overrule(batchOf(97, 1), { kind: "new", isFirst: true })).toEqual({ kind: "refused", error });
});
