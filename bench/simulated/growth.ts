import assert from "node:assert/strict";
import { billOf, totalOf } from "../../cli/cost/bill.ts";
import { combine, type Usage } from "../../cli/cost/usage.ts";
import { defaultWorkload } from "../../cli/cost/workload.ts";
import { listPartitions } from "../../engine/admin/describe.ts";
import { sweep } from "../../engine/controller/sweep.ts";
import { runTask } from "../../engine/controller/tasks.ts";
import { joinGroup } from "../../engine/groups/membership.ts";
import { poll } from "../../engine/groups/poll.ts";
import { offsetForTime } from "../../engine/leader/offsets.ts";
import { maintainNow } from "../../engine/segments/maintenance.ts";
import { apiLimits } from "../../functions/api/http/limits.ts";
import { RecordList } from "../../functions/api/records/record-list.ts";
import type { Context } from "../../shared/ports/context.ts";
import { partitionOf } from "../../shared/protocol/topic.ts";
import { scheduleMaintenance } from "../../shared/store/table/schedule.ts";
import { requirePartition } from "../../shared/store/table/topics.ts";
import { pumpControllerStream, reliably } from "../../test/simulator/kernel/pumps.ts";
import type { Part } from "../part.ts";
import { printTable, type Row, verdict } from "../report.ts";
import { CountedCluster, fetching, producing } from "./counted.ts";

type Size = Readonly<{ partitions: number; topics: number; groups: number; segments: number }>;

const small: Size = { partitions: 1, topics: 1, groups: 1, segments: 32 };
const steps = [
  ["partitions", 100],
  ["topics", 100],
  ["groups", 100],
  ["segments", 32],
  ["segments", 320],
] as const;
const ratioMax = 1.2;

const billFor = (usage: Usage) => totalOf(billOf({ ...defaultWorkload, bytesPerSecond: 0 }, usage));
/** In proportion to what the calls are billed, bytes and table units included. */
const priceOf = (usage: Usage) => billFor(usage) - billFor(combine());
/** With the two calls that bring the request to the function. */
const wholePriceOf = (usage: Usage) =>
  priceOf(combine([1, usage], [1, { requests: 1, frontUnits: 1, invocations: 1 }]));

const joining = (group: string, topic: string) => (ctx: Context) =>
  joinGroup(ctx, { group, topics: [topic], sessionTimeoutMs: 45_000, reset: "earliest" });

/** Each call is made by a new function, which has nothing cached. */
async function callsAt({ partitions, topics, groups, segments }: Size) {
  const cluster = new CountedCluster();
  // Every batch becomes a segment, which is what makes a log long to look things up in.
  const topic = await cluster.addTopic({ name: "log", partitions, config: { "segment.bytes": 1_500 } });
  for (let made = 0; made < topics; made++) await cluster.addTopic({ name: `topic-${made}` });
  for (let made = 1; made < groups; made++) await cluster.call(joining(`group-${made}`, "topic-0"));
  let middleTime = 0;
  for (let offset = 0; offset < segments; offset++) {
    if (offset === segments / 2) middleTime = cluster.now;
    await cluster.call(producing("log"));
  }
  assert.ok((await cluster.call((ctx) => maintainNow(ctx, topic, 0, 3_600_000))).done);
  await cluster.call(producing("topic-0"));
  const memberId = await cluster.call(joining("group-0", "topic-0"));
  const asked = { group: "group-0", memberId, commit: [], positions: [], maxRecords: 1, waitMs: 0 };
  const polling = (ctx: Context) =>
    poll(ctx, {
      ...asked,
      maxBytes: apiLimits.responseBytesMax,
      timeoutMs: apiLimits.readMsMax,
      openSink: () => new RecordList("base64", asked),
    });
  await cluster.call(polling);

  const found = {
    Produce: await cluster.measure(producing("log", { token: "key" })),
    Fetch: await cluster.measure(fetching("log", segments / 2)),
    "Time look-up": await cluster.measure(async (ctx) =>
      offsetForTime(ctx, (await requirePartition(ctx, "log", 0)).id, middleTime),
    ),
    "Group poll": await cluster.measure(polling),
  };
  assert.equal(found.Fetch.answer.batches[0]?.baseOffset, segments / 2);
  assert.equal(found["Time look-up"].answer, segments / 2);
  assert.equal(found["Group poll"].answer.records.count, 1);
  return found;
}

async function oneCall(): Promise<void> {
  const rows: Row[] = [];
  const worst = { calls: 0, storePrice: 0, price: 0 };
  for (const [kind, count] of steps) {
    const [before, after] = [
      await callsAt({ ...small, [kind]: count }),
      await callsAt({ ...small, [kind]: 10 * count }),
    ];
    const cells = (Object.keys(before) as (keyof typeof before)[]).map((call) => {
      const price = wholePriceOf(after[call].usage) / wholePriceOf(before[call].usage);
      worst.storePrice = Math.max(worst.storePrice, priceOf(after[call].usage) / priceOf(before[call].usage));
      worst.calls = Math.max(worst.calls, after[call].total / before[call].total);
      worst.price = Math.max(worst.price, price);
      return [call, `${before[call].total} → ${after[call].total} (${price.toFixed(2)})`];
    });
    rows.push({ Growth: `${count} → ${10 * count} ${kind}`, ...Object.fromEntries(cells) });
  }
  printTable("Store calls of one request (and the ratio of its price)", rows);
  for (const [measure, ratio] of Object.entries({ calls: worst.calls, price: worst.price }))
    console.log(verdict(`Worst ratio of ${measure} ${ratio.toFixed(2)}, at most ${ratioMax}`, ratio <= ratioMax));
  console.log(`Worst ratio of the store calls' price alone: ${worst.storePrice.toFixed(2)}`);
}

/** Sealing one more record on three replicas, and collecting what that leaves. */
async function maintenanceAt(segments: number): Promise<Row> {
  const cluster = new CountedCluster();
  const topic = await cluster.addTopic({ name: "log", config: { "segment.bytes": 1_500 } });
  for (let offset = 0; offset < segments; offset++) await cluster.call(producing("log"));
  assert.ok((await cluster.call((ctx) => maintainNow(ctx, topic, 0, 3_600_000))).done);
  async function maintainLater() {
    await cluster.runFor(2 * cluster.tuning.collectAfterMs);
    return cluster.measure((ctx) => runTask(ctx, { kind: "visit", partition: partitionOf(topic, 0) }));
  }
  // The first runs collect what building the log has left.
  for (let run = 0; run < 3; run++) await maintainLater();
  await cluster.call(producing("log"));
  const [sealing, collecting] = [await maintainLater(), await maintainLater()];
  return { Segments: segments, Sealing: sealing.total, Collecting: collecting.total };
}

/** Ten more partitions have a replica on a fourth broker, and are the ones that fall due, and then become unhealthy. */
async function controllerAt(partitions: number): Promise<Row> {
  const cluster = new CountedCluster({ brokers: 4 });
  const on = (count: number, brokers: number[]) => ({ partitions: count, assignment: Array(count).fill(brokers) });
  for (let made = 0; made < partitions / 1_000; made++)
    await cluster.addTopic({ name: `topic-${made}`, ...on(1_000, [1, 2, 3]) });
  const few = [];
  for (let made = 0; made < 10; made++) few.push(await cluster.addTopic({ name: `few-${made}`, ...on(1, [1, 2, 4]) }));
  await cluster.call(sweep);
  const nothingDue = await cluster.measure(sweep);
  for (const topic of few)
    await cluster.call((ctx) => scheduleMaintenance(ctx, partitionOf(topic, 0), ctx.clock.now()));
  const tenDue = await cluster.measure(sweep);

  pumpControllerStream(cluster, reliably(1));
  cluster.down.add(4);
  for (const { name } of few) await cluster.call(producing(name));
  await cluster.runFor(10_000);
  const listed = await cluster.measure((ctx) => listPartitions(ctx, { health: "under-replicated" }, { limit: 100 }));
  assert.equal(listed.answer.partitions.length, few.length);
  return {
    Partitions: partitions,
    "Sweep, none due": nothingDue.total,
    "Sweep, 10 due": tenDue.total,
    "Listing 10 under-replicated": listed.total,
  };
}

export const growth: Part = {
  name: "growth",
  about: "what one call costs at ten times the size, counted",
  async run() {
    await oneCall();
    printTable("Store calls of a maintenance run", [await maintenanceAt(1_000), await maintenanceAt(10_000)]);
    printTable("Store calls of the controller", [await controllerAt(1_000), await controllerAt(10_000)]);
  },
};
