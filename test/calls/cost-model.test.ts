import { expect, test } from "vitest";
import { countIdle, countTraffic } from "../../bench/simulated/traffic.ts";
import { billOf, totalOf } from "../../cli/cost/bill.ts";
import { usageOf } from "../../cli/cost/model.ts";
import { defaultWorkload } from "../../cli/cost/workload.ts";

const minute = 60_000;
const throughProcess = { bytesPerSecond: 6 * 1024, batchBytes: 1024, partitions: 3, readers: 2, windowMs: 2_000 };
const small = (perSecond) => ({ bytesPerSecond: 1024 * perSecond, batchBytes: 1024, readers: 0 });

/** The total within 5%, and each item within 10% or a hundredth of the total. */
function expectAgreement(workload, counted) {
  const [actual, modelled] = [billOf(workload, counted), billOf(workload, usageOf(workload))];
  const total = totalOf(actual);
  expect(Math.abs(totalOf(modelled) / total - 1)).toBeLessThan(0.05);
  for (const [item, dollars] of Object.entries(actual))
    expect(Math.abs(modelled[item] - dollars), item).toBeLessThanOrEqual(Math.max(dollars / 10, total / 100));
}

test.each([
  ["large batches and a waiting reader", { retentionMs: 2 * minute }, 4, 10],
  ["a small batch a minute", { bytesPerSecond: 1024 / 60, batchBytes: 1024, fetchEveryMs: minute }, 60, 180],
  ["twenty batches a second", { bytesPerSecond: 20 * 16_384, batchBytes: 16_384, direct: true }, 1, 1],
  [
    "Express, with several partitions and readers",
    {
      bytesPerSecond: 2 ** 18,
      batchBytes: 2 ** 16,
      partitions: 2,
      readers: 2,
      storage: "express",
      fetchEveryMs: 5_000,
    },
    // Long enough for segments to merge.
    1,
    9,
  ],
  [
    "requests for four partitions, with no keys",
    {
      bytesPerSecond: 4096,
      batchBytes: 4096,
      partitions: 4,
      partitionsPerRequest: 4,
      idempotencyKeys: false,
      fetchEveryMs: 20_000,
    },
    20,
    30,
  ],
  ["the gateway", { ...throughProcess, idempotencyKeys: false }, 20, 30],
  ["the gateway, with keys", throughProcess, 20, 30],
  ["Kafka producers on two tasks", { ...throughProcess, kafka: true, tasks: 2, windowMs: 4_000 }, 20, 30],
  ["transactions through the gateway", { ...small(1), transactions: true, windowMs: 2_000 }, 20, 30],
  ["transactions", { ...small(1), transactions: true }, 2, 10],
  ["a push consumer of a quiet topic", { ...small(0.2), pushConsumers: 1 }, 5, 20],
  ["two push consumers of a busy one", { ...small(5), pushConsumers: 2 }, 1, 3],
])("the model agrees with counted calls for %s", async (_, changes, warmUpMinutes, minutes) => {
  const workload = { ...defaultWorkload, ...changes };
  expectAgreement(workload, await countTraffic(workload, warmUpMinutes * minute, minutes * minute));
});

test("the model agrees with counted calls for 100 idle partitions, which cost under $4", async () => {
  const workload = { ...defaultWorkload, bytesPerSecond: 0, partitions: 100, readers: 0 };
  const counted = await countIdle(100, 1024, 6 * 60 * minute);
  expectAgreement(workload, counted);
  expect(totalOf(billOf(workload, counted))).toBeLessThan(4);
});
