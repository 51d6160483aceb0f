import { expect, test } from "vitest";
import { createTopic } from "../../engine/admin/topics.ts";
import { sweep } from "../../engine/controller/sweep.ts";
import { newHead } from "../../shared/protocol/head.ts";
import { partitionOf, settingsOf } from "../../shared/protocol/topic.ts";
import { readTopicItem, writeTopic } from "../../shared/store/table/topics.ts";
import { noteHealth } from "../../shared/store/table/unhealthy.ts";
import { Cluster } from "../simulator/kernel/cluster.ts";

/** Every matching call takes two seconds of simulated time. */
function slowDown(cluster, matches) {
  cluster.rules.add((call) => (matches(call) ? { kind: "delay", until: cluster.sleep(2_000) } : undefined));
}

async function timeOfSweep(cluster) {
  const start = cluster.now;
  await cluster.call(sweep);
  return cluster.now - start;
}

test("a topic that is slow to finish does not hold up the sweep", async () => {
  const cluster = new Cluster();
  const topic = await cluster.call((ctx) => createTopic(ctx, { name: "t" }));
  const unfinished = { newPartitions: Array.from({ length: 960 }, () => [1, 2, 3]) };
  await cluster.call((ctx) => writeTopic(ctx, { ...topic, version: topic.version + 1, unfinished }, topic));
  slowDown(cluster, (call) => call.sk === "head" && call.op === "put");

  expect(await timeOfSweep(cluster)).toBeLessThan(30_000);
  expect((await cluster.call((ctx) => readTopicItem(ctx, "t"))).unfinished).toBeDefined();
  expect(cluster.metrics.get("SweepsCompleted")).toBe(1);
});

test("a count of health issues that runs out of time reports what it has found", async () => {
  const cluster = new Cluster({ stores: { pageItemsMax: 1 } });
  const topic = await cluster.call((ctx) => createTopic(ctx, { name: "t" }));
  for (let partition = 1; partition <= 40; partition++) {
    const head = newHead(partitionOf(topic, partition), [1, 2, 3], settingsOf(topic), 0);
    await cluster.call((ctx) => noteHealth(ctx, { ...head, isr: [1, 2] }));
  }
  slowDown(cluster, (call) => call.op === "query" && call.key === "ailing");

  expect(await timeOfSweep(cluster)).toBeLessThan(30_000);
  expect(cluster.metrics.get("UnderReplicatedPartitions")).toBeGreaterThan(0);
  expect(cluster.metrics.get("UnderReplicatedPartitions")).toBeLessThan(40);
});
