import { expect, test, vi } from "vitest";
import { setBrokerState } from "../../engine/admin/operations.ts";
import { createTopic } from "../../engine/admin/topics.ts";
import { sweep } from "../../engine/controller/sweep.ts";
import { payloadOfRecords } from "../../engine/leader/payload.ts";
import { produce } from "../../engine/leader/produce.ts";
import { collectIfDue } from "../../engine/segments/garbage-collection.ts";
import { maintainNow } from "../../engine/segments/maintenance.ts";
import { partitionOf } from "../../shared/protocol/topic.ts";
import { scheduleMaintenance } from "../../shared/store/table/schedule.ts";
import { requireTopic } from "../../shared/store/table/topics.ts";
import { Deadline } from "../../shared/waiting.ts";
import { range } from "../http/api.ts";
import { memoryContext } from "../support/memory-context.ts";
import { hourMs, memoryLog } from "../support/memory-log.ts";

const dueNow = { named: "", dueAt: 0, resume: null };

function write(ctx, topic, keys) {
  const records = keys.map((key) => ({ key: Buffer.from(`${key}`), value: Buffer.from("v"), headers: [] }));
  const payload = payloadOfRecords(topic.config, records, ctx.clock.now());
  return produce(ctx, { id: partitionOf(topic, 0), payload, acks: "all", timeoutMs: 25_000 });
}

test("garbage collection reads few of the pages that an offline broker holds back, and loses it nothing", async () => {
  const log = await memoryLog({ "segment.bytes": 1_000_000 });
  await log.append(range(3));
  await setBrokerState(log.ctx, 3, "offline");
  await log.idle(2);
  await log.append(range(3));
  await log.seal();
  const ctx = { ...log.ctx, tuning: { ...log.ctx.tuning, spillAtEntries: 1 } };
  const topic = await requireTopic(ctx, "orders");
  for (const key of range(300)) await write(ctx, topic, [key]);
  await log.seal();
  log.skip(hourMs);
  const onThird = () => log.keys().filter((key) => key.startsWith("3/"));
  const held = onThird();

  const query = vi.spyOn(log.ctx.table, "query");
  await collectIfDue(log.ctx, await log.head(), dueNow, new Deadline(log.ctx.clock, 60_000));
  expect(log.table.items().filter(({ sk }) => sk.startsWith("page#")).length).toBeGreaterThanOrEqual(300);
  expect(query.mock.settledResults.flatMap(({ value }) => value.items).length).toBeLessThanOrEqual(64);
  expect(onThird()).toEqual(held);

  await setBrokerState(log.ctx, 3, "online");
  await log.idle();
  expect(await log.values({ replica: 3 })).toHaveLength(306);
  expect(log.keys().filter((key) => key.includes("/active/"))).toEqual([]);
});

test("past its deadline, garbage collection does one listing a run, and still finishes", async () => {
  const log = await memoryLog();
  await log.append(range(2));
  await log.seal();
  log.skip(hourMs);
  const lists = [...log.ctx.brokers.values()].map(({ objects }) => vi.spyOn(objects, "list"));
  let plan = dueNow;
  for (const run of [1, 2, 3]) {
    plan = await collectIfDue(log.ctx, await log.head(), plan, new Deadline(log.ctx.clock, 0));
    expect(lists.flatMap(({ mock }) => mock.calls)).toHaveLength(run);
  }
  expect([plan.resume, log.keys().filter((key) => key.includes("/active/"))]).toEqual([null, []]);
});

test("scrubs pass over empty partitions, and slow down on one that stays unchanged", async () => {
  const { ctx, skip } = memoryContext({ tuning: { scrubEveryMs: 10_000, scrubSlowdownMax: 2_048 } });
  const topic = await createTopic(ctx, { name: "wide", partitions: 50 });
  await write(ctx, topic, [1]);
  await scheduleMaintenance(ctx, partitionOf(topic, 0), ctx.clock.now() + hourMs);
  const put = vi.spyOn(ctx.table, "put");
  for (const _ of range(100)) {
    skip(10_000);
    await sweep(ctx);
  }
  const written = put.mock.calls.flatMap(([{ pk }]) => (pk.startsWith("agenda#") ? [pk] : []));
  expect(new Set(written)).toEqual(new Set([`agenda#${topic.id}#0`]));
  // Two writes a scrub, where a steady pace would make up to 100 scrubs.
  expect(written.length).toBeLessThanOrEqual(2 * 9);
});

test("compaction gives the event loop a turn for every 5,000 records that it learns or rewrites", async () => {
  const { ctx } = memoryContext();
  const topic = await createTopic(ctx, { name: "keys", config: { "cleanup.policy": "compact" } });
  for (const batch of range(4)) await write(ctx, topic, range(5_000, batch * 2_500));
  const after = vi.spyOn(ctx.clock, "after");
  expect(await maintainNow(ctx, topic, 0, 60_000)).toEqual({ done: true });
  expect(after.mock.calls.filter(([delayMs]) => delayMs === 0).length).toBeGreaterThanOrEqual(8);
});

test("a record whose stream event was lost is sealed by the next routine maintenance run", async () => {
  const log = await memoryLog();
  await log.append([1]);
  log.skip(7.5 * hourMs + 1);
  await log.sweep();
  expect((await log.head()).replicas.map(({ sealedEnd }) => sealedEnd)).toEqual([1, 1, 1]);
});

test("an idle sweep writes to the table only when it is its turn to count", async () => {
  const { ctx } = memoryContext({ tuning: { countEverySweeps: 10 } });
  const sweepAt = (minute) => sweep({ ...ctx, clock: { ...ctx.clock, now: () => minute * 60_000 } });
  await sweepAt(1);
  const put = vi.spyOn(ctx.table, "put");
  for (const minute of range(20, 2)) await sweepAt(minute);
  expect(put.mock.calls.map(([{ state }]) => [state.tick, state.frozen])).toEqual([
    [2, null],
    [3, null],
  ]);
});
