import { expect, test } from "vitest";
import { payloadOf, produceToEach } from "../../bench/simulated/clients.ts";
import { CountedCluster } from "../../bench/simulated/counted.ts";
import { fetchBatches } from "../../engine/leader/fetch.ts";
import { fetchPartitions } from "../../engine/leader/fetch-partitions.ts";
import { GroupCommit } from "../../engine/leader/group-commit/group-commit.ts";
import { produceToTopic } from "../../engine/leader/produce-topic.ts";
import { deliverQueued } from "../../engine/leader/queue.ts";
import { planRecovery } from "../../engine/recovery/plan.ts";
import { createCaches } from "../../shared/ports/caches.ts";
import { partitionOf } from "../../shared/protocol/topic.ts";
import { range } from "../http/api.ts";

const all = range(12);
const reading = { offset: 0, maxRecords: 100, maxBytes: 1_000_000, waitMs: 0 };

/** Broker 1 leads every partition. */
async function twelvePartitions() {
  const cluster = new CountedCluster();
  const topic = await cluster.addTopic({ name: "t", assignment: all.map(() => [1, 2, 3]) });
  const objectCalls: string[] = [];
  cluster.callObservers.push(({ service, op, broker }) => service === "objects" && objectCalls.push(`${op} ${broker}`));
  return { cluster, topic, objectCalls, ids: all.map((partition) => partitionOf(topic, partition)) };
}

test("a request for 12 partitions makes 3 PUTs, and writes no routing record", async () => {
  const { cluster } = await twelvePartitions();
  const { calls } = await cluster.measure((ctx) => produceToEach(ctx, "t", all, 1_024));
  expect(calls).toEqual({ "objects.put": 3, "table.update": 12, "table.get": expect.any(Number) });
});

test("a fetch of 12 partitions reads their pack with one GET", async () => {
  const { cluster, ids } = await twelvePartitions();
  await cluster.call((ctx) => produceToEach(ctx, "t", all, 1_024));
  const partitions = ids.map((id) => ({ id, ...reading, maxBytes: 10_000 }));
  const request = { ...reading, partitions, minBytes: 1, timeoutMs: 5_000 };
  const { answer, calls } = await cluster.measure((ctx) => fetchPartitions(ctx, request));
  expect(answer.map(({ nextOffset }) => nextOffset)).toEqual(all.map(() => 1));
  expect(calls["objects.get"]).toBe(1);
});

test("a fetch does not read a batch that its limit would leave out", async () => {
  const { cluster, ids } = await twelvePartitions();
  for (const _ of range(3)) await cluster.call((ctx) => produceToEach(ctx, "t", [0], 1_024));
  const partitions = [{ id: ids[0], ...reading, maxBytes: 1_500 }];
  const request = { ...reading, partitions, minBytes: 1, timeoutMs: 5_000 };
  const { answer, calls } = await cluster.measure((ctx) => fetchPartitions(ctx, request));
  expect([answer[0].nextOffset, calls["objects.get"]]).toEqual([1, 1]);
});

test("a long-lived process serves what it wrote with no GET, unless a replica is named", async () => {
  const { cluster, ids, objectCalls } = await twelvePartitions();
  const reads = await cluster.call(async (ports) => {
    const base = { ...ports, caches: createCaches(undefined, 1_000_000) };
    const ctx = { ...base, groupCommit: new GroupCommit(base, { windowMs: 250 }) };
    await produceToEach(ctx, "t", all, 1_024);
    const reads = [];
    for (const replica of [undefined, 1, 3]) {
      objectCalls.length = 0;
      const { nextOffset } = await fetchBatches(ctx, { id: ids[5], ...reading, replica });
      reads.push([nextOffset, ...objectCalls]);
    }
    return reads;
  });
  expect(reads).toEqual([[1], [1, "get 1"], [1, "get 3"]]);
});

test("a named replica that has lost its pack is not read from another broker", async () => {
  const { cluster, ids, objectCalls } = await twelvePartitions();
  await cluster.call((ctx) => produceToEach(ctx, "t", all, 1_024));
  cluster.wipe(3);
  objectCalls.length = 0;
  await expect(cluster.call((ctx) => fetchBatches(ctx, { id: ids[0], ...reading, replica: 3 }))).rejects.toThrow();
  expect(new Set(objectCalls)).toEqual(new Set(["get 3"]));
});

test("concurrent requests to a long-lived process share one pack a window", async () => {
  const { cluster, ids } = await twelvePartitions();
  const { answer, calls } = await cluster.measure((ctx) => {
    const groupCommit = new GroupCommit(ctx, { windowMs: 250 });
    const request = { payload: payloadOf(100, ctx.clock.now()), acks: "all", timeoutMs: 5_000 } as const;
    return Promise.all(range(120).map((at) => groupCommit.append({ id: ids[at % 12], ...request })));
  });
  expect(answer.map(({ baseOffset }) => baseOffset)).toEqual(range(120).map((at) => Math.floor(at / 12)));
  expect(calls).toMatchObject({ "objects.put": 3, "table.update": 12 });
});

test("ten acks=0 requests for two partitions are drained with 3 PUTs and 2 appends", async () => {
  const { cluster, topic } = await twelvePartitions();
  for (const at of range(10)) {
    const records = [{ key: null, value: Buffer.from(`${at}`), headers: [], partition: at % 2 }];
    await cluster.call((ctx) => produceToTopic(ctx, { topic, records, acks: 0, timeoutMs: 5_000 }));
  }
  const { answer, calls } = await cluster.measure((ctx) => deliverQueued(ctx, cluster.queue.messages.splice(0)));
  expect(answer.size).toBe(0);
  expect(calls).toMatchObject({ "objects.put": 3, "table.update": 2 });
});

test("recovery counts a partition's slices in packs as unsealed, and takes packs/ for no topic's folder", async () => {
  const { cluster } = await twelvePartitions();
  for (const partitions of [[0, 1], [0, 2], [0]]) await cluster.call((ctx) => produceToEach(ctx, "t", partitions, 100));
  const { topics, unplaced } = await cluster.call(planRecovery);
  expect(topics[0].partitions.slice(0, 4).map(({ unsealedObjects }) => unsealedObjects)).toEqual([3, 1, 1, 0]);
  expect(unplaced).toEqual([]);
});
