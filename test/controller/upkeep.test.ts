import { expect, test, vi } from "vitest";
import { listSegments } from "../../engine/admin/describe.ts";
import { reassign, setBrokerState } from "../../engine/admin/operations.ts";
import { createTopic, deleteTopic } from "../../engine/admin/topics.ts";
import { reconcileAll } from "../../engine/controller/reconcile-all.ts";
import { onHeadChanges } from "../../engine/controller/stream.ts";
import { sweep } from "../../engine/controller/sweep.ts";
import { Liveness } from "../../engine/isr/liveness.ts";
import { assignedTo } from "../../shared/protocol/head.ts";
import { totalBytes } from "../../shared/protocol/segment.ts";
import { partitionOf } from "../../shared/protocol/topic.ts";
import { readBrokers } from "../../shared/store/table/brokers.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { readEntryAt } from "../../shared/store/table/pages.ts";
import { partitionsDue, scheduleMaintenance } from "../../shared/store/table/schedule.ts";
import { Deadline } from "../../shared/waiting.ts";
import { range } from "../http/api.ts";
import { memoryContext } from "../support/memory-context.ts";
import { hourMs, memoryLog } from "../support/memory-log.ts";

/** Deletes whatever holds `offset` on these brokers: a segment that begins there, or else an active object. */
async function lose(log, offset, brokers) {
  const segment = `${String(offset).padStart(20, "0")}.log`;
  const isSealed = log.keys().some((key) => key.endsWith(segment));
  const name = isSealed ? segment : (await readEntryAt(log.ctx, await log.head(), offset)).objectId;
  for (const store of brokers.map((broker) => log.stores.get(broker))) {
    for (const key of store.keys()) if (key.endsWith(name)) store.objects.delete(key);
  }
}

test.each(["active", "sealed"])(
  "with unclean election, losing every copy of one %s record keeps those before it",
  async (state) => {
    const log = await memoryLog({ "unclean.leader.election.enable": true });
    await log.append(range(10));
    if (state === "sealed") await log.seal();
    await lose(log, 6, [1, 2, 3]);
    expect(await log.values()).toEqual(range(6));

    await log.idle(8);
    expect(await log.head()).toMatchObject({ isr: [1, 2, 3], hw: 6, logEnd: 6 });
    for (const replica of [1, 2, 3]) expect(await log.values({ replica })).toEqual(range(6));
  },
);

test("without it, the records on both sides stay, and the loss is reported", async () => {
  const log = await memoryLog();
  await log.append(range(10));
  await lose(log, 6, [1, 2, 3]);
  await expect(log.fetch({ offset: 6 })).rejects.toMatchObject({ code: "REPLICA_NOT_AVAILABLE" });

  await log.sweep();
  expect([await log.values(), await log.values({ offset: 7 })]).toEqual([range(6), [7, 8, 9]]);
  expect(log.metrics).toContainEqual({ name: "UnreadableReplicas", value: 3 });

  const damageLines = () => log.logs.filter(({ message }) => message === "damage").length;
  const logged = damageLines();
  await log.fetch({ offset: 6 }).catch(() => {});
  await log.sweep();
  expect([logged, damageLines()]).toEqual([3, 3]);
});

test("a record that is lost for good does not hide damage before it", async () => {
  const log = await memoryLog();
  await log.append(range(6));
  await log.seal();
  await log.append(range(4, 6));
  await lose(log, 6, [1, 2, 3]);
  await log.idle(2);
  await lose(log, 0, [1]);
  await log.idle(2);
  expect(await log.values({ replica: 1 })).toEqual(range(6));
});

test("a move repairs the replica that stays before it lets the others go", async () => {
  const log = await memoryLog();
  await log.append(range(10));
  await lose(log, 6, [1]);
  await reassign(log.ctx, log.id, [1]);
  await log.sweep();
  expect([assignedTo(await log.head()), await log.values()]).toEqual([[1], range(10)]);
});

test.each([
  ["moved", (log) => reassign(log.ctx, log.id, [2])],
  ["deleted", (log) => deleteTopic(log.ctx, "orders")],
])("a drain that a lone replica holds up reads no other partition, and ends once that is %s", async (_, release) => {
  const log = await memoryLog({}, [1]);
  const other = await createTopic(log.ctx, { name: "other", assignment: [[1, 2, 3]] });
  const stateOfFirst = async () => (await readBrokers(log.ctx))[0].state;
  await log.append(range(3));
  await setBrokerState(log.ctx, 1, "offline");
  await log.sweep();

  const get = vi.spyOn(log.ctx.table, "get");
  await log.sweep();
  expect(get.mock.calls.filter(([{ pk }]) => pk.includes(other.id))).toEqual([]);
  expect([await stateOfFirst(), await log.values()]).toEqual(["draining", range(3)]);

  await release(log);
  await log.idle(2);
  expect(await stateOfFirst()).toBe("offline");
});

test("a new partition does not count on a broker that is offline, and takes it up when it returns", async () => {
  const log = await memoryLog();
  await setBrokerState(log.ctx, 1, "offline");
  await log.sweep();
  const partly = await createTopic(log.ctx, { name: "partly", assignment: [[1, 2, 3]] });
  const wholly = await createTopic(log.ctx, { name: "wholly", assignment: [[1]] });
  const heads = () => Promise.all([partly, wholly].map((topic) => readHead(log.ctx, partitionOf(topic, 0))));
  expect(await heads()).toMatchObject([{ leader: 2, isr: [2, 3] }, { leader: null }]);

  await setBrokerState(log.ctx, 1, "online");
  await log.sweep();
  expect(await heads()).toMatchObject([{ leader: 1, isr: [1, 2, 3] }, { leader: 1 }]);
});

test("a broker that comes back and is drained again in the middle of reconciling all partitions starts its drain afresh", async () => {
  const log = await memoryLog();
  await createTopic(log.ctx, { name: "wide", partitions: 200 });
  await setBrokerState(log.ctx, 1, "offline");
  const hasty = { ctx: log.ctx, liveness: new Liveness(log.ctx), deadline: new Deadline(log.ctx.clock, 0) };
  await reconcileAll(hasty);

  await setBrokerState(log.ctx, 1, "online");
  const lone = await createTopic(log.ctx, { name: "behind-the-cursor", assignment: [[1]] });
  await setBrokerState(log.ctx, 1, "offline");
  await log.idle(2);
  expect((await readBrokers(log.ctx))[0].state).toBe("draining");
  expect((await readHead(log.ctx, partitionOf(lone, 0))).leader).toBe(1);
});

test("after garbage collection the brokers hold little but the retained segments, and the table no page or token", async () => {
  const log = await memoryLog({ "segment.bytes": 40_000, "retention.bytes": 160_000 });
  for (const round of range(20)) {
    await log.append(range(40, round * 40));
    await log.seal();
  }
  log.stores
    .get(2)
    .put(
      `orders-${log.id.topicId}/0/0/active/${log.ctx.clock.now().toString(36).padStart(9, "0")}abandoned0`,
      Buffer.alloc(1e5),
    );
  await log.idle();
  log.table.expire(log.ctx.clock.now());

  const retained = totalBytes((await listSegments(log.ctx, log.id, undefined, { limit: 100 })).segments);
  const stored = [...log.stores.values()]
    .flatMap(({ objects }) => [...objects.values()])
    .reduce((sum, bytes) => sum + bytes.length, 0);
  expect((await log.head()).logStart).toBeGreaterThan(0);
  expect(stored / (3 * retained)).toBeLessThan(1.1);
  expect(log.table.items().filter(({ pk, sk }) => pk.startsWith("tokens#") || sk.startsWith("page#"))).toEqual([]);
});

test("a deleted topic leaves nothing, not even an upload that lands hours late", async () => {
  const log = await memoryLog();
  await log.append(range(20));
  await deleteTopic(log.ctx, "orders");
  await log.sweep();
  expect(log.keys()).toEqual([]);

  log.skip(2 * hourMs);
  await log.sweep();
  log.stores.get(1).put(`orders-${log.id.topicId}/0/0/active/late`, Buffer.alloc(1));
  await log.idle(1);
  expect([log.keys(), log.table.items().filter(({ pk }) => pk !== "cluster")]).toEqual([[], []]);
});

test("a partition whose scrub is long overdue still goes first when something is due", async () => {
  const log = await memoryLog();
  log.skip(48 * hourMs);
  await scheduleMaintenance(log.ctx, log.id, log.ctx.clock.now());
  expect(await partitionsDue(log.ctx, "due", 10)).toEqual([log.id]);
});

test("partitions that a sweep has no time for are handed to other functions", async () => {
  const { ctx, tasks } = memoryContext();
  const topic = await createTopic(ctx, { name: "wide", partitions: 100 });
  for (const partition of range(100)) await scheduleMaintenance(ctx, partitionOf(topic, partition), 0);
  await sweep({ ...ctx, tuning: { ...ctx.tuning, sweepBudgetMs: 0 } });
  expect(tasks.map(({ kind, partitions }) => [kind, partitions.length])).toEqual([
    ["visitMany", 64],
    ["visitMany", 36],
  ]);
});

test("a topic named head passes the stream's filter, and is not taken for a head", async () => {
  const { ctx, table } = memoryContext();
  await createTopic(ctx, { name: "head" });
  const changes = table.items().flatMap((after) => (after.sk === "head" ? [{ before: undefined, after }] : []));
  expect(changes).toHaveLength(2);
  await expect(onHeadChanges(ctx, changes, 1_000)).resolves.toBeUndefined();
});
