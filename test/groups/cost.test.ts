import { expect, test } from "vitest";
import { bytesOf } from "../../local/table/values.ts";
import { PollingWatcher } from "../../shared/aws/polling-watcher.ts";
import { groupLimits, rebalance } from "../../shared/protocol/groups/group.ts";
import { findOrCreateGroup, groupKey, replaceGroup } from "../../shared/store/table/groups.ts";
import { reliably } from "../simulator/kernel/pumps.ts";
import { pushRig } from "./push-rig.ts";
import { at, range, stage } from "./stage.ts";

/** What DynamoDB bills for the calls made during `work`, failed conditions included. */
async function meter(cluster, work) {
  const bill = { readUnits: 0, writeUnits: 0, busiestItemWriteUnitsPerSecond: 0 };
  const bySecond = new Map();
  const observe = (call, result) => {
    if (call.service !== "table") return;
    const found = call.op === "query" ? result.items : [call.writes ? (result.item ?? call.item) : result];
    const bytes = found.reduce((sum, item) => sum + (item ? bytesOf(item) : 0), 0);
    const units = Math.max(1, Math.ceil(bytes / (call.writes ? 1024 : 4096)));
    bill[call.writes ? "writeUnits" : "readUnits"] += units;
    if (!call.writes) return;
    const slot = `${call.key} ${call.sk} ${Math.floor(cluster.now / 1_000)}`;
    bySecond.set(slot, (bySecond.get(slot) ?? 0) + units);
    bill.busiestItemWriteUnitsPerSecond = Math.max(bill.busiestItemWriteUnitsPerSecond, bySecond.get(slot));
  };
  cluster.callObservers.push(observe);
  await work();
  cluster.callObservers.splice(cluster.callObservers.indexOf(observe), 1);
  return bill;
}

/** Warm functions, and about DynamoDB's median latency. */
const deployed = { warm: true, latencyMs: () => 5 };

test("100 members on 1,000 partitions stay within DynamoDB's limits", async () => {
  const { cluster, joining, polling, poll, describe } = await stage({ partitions: 1_000, ...deployed });
  const together = (works) => cluster.run(Promise.all(works.map((work) => cluster.invoke("api", work))));
  let members = [];
  let answers = [];
  const joinBurst = await meter(cluster, async () => {
    // Ten milliseconds apart, most joins need a generation of their own, and many lose a race for it.
    const joins = range(100).map((n) => cluster.sleep(10 * n).then(() => cluster.invoke("api", joining())));
    members = await cluster.run(Promise.all(joins));
    for (const _ of range(2)) answers = await together(members.map((id) => polling(id)));
  });
  expect(answers.map(({ assignment }) => assignment.length)).toEqual(Array(100).fill(10));
  expect(new Set(answers.flatMap(({ assignment }) => assignment.map(({ partition }) => partition))).size).toBe(1_000);
  expect(joinBurst.busiestItemWriteUnitsPerSecond).toBeLessThan(1_000);

  const commitsOf = (member: number, offset: number) => answers[member].positions.map((it) => ({ ...it, offset }));
  const writes = [];
  cluster.table.onChange(({ key }) => writes.push(key.pk));
  const steady = await meter(cluster, () => together(members.map((id, n) => polling(id, { commit: commitsOf(n, 0) }))));
  expect(writes).not.toContain(groupKey("g").pk);
  expect(steady).toMatchObject({ busiestItemWriteUnitsPerSecond: 1 });
  expect(steady.writeUnits).toBeLessThanOrEqual(1_100);
  expect(steady.readUnits).toBeLessThanOrEqual(2_100);

  const sizeOf = (kind) =>
    Math.max(
      ...cluster.table
        .items()
        .filter(({ pk }) => pk.startsWith(kind))
        .map((it) => bytesOf(it)),
    );
  expect(sizeOf("group#")).toBeLessThan(4_096);
  expect(Math.max(sizeOf("members#"), sizeOf("cursors#"))).toBeLessThan(256);
  expect((await describe()).offsets).toHaveLength(1_000);
  expect((await poll(members[0])).assignment).toEqual(answers[0].assignment);
});

test("the largest group allowed fits one item, and the next member is refused", async () => {
  const { cluster, join } = await stage();
  for (const _ of range(groupLimits.membersMax)) await join();
  await expect(join()).rejects.toThrow(/251 members; the limit is 250/);

  const longName = (n: number) => String(n).padStart(249, "x");
  const topics = range(groupLimits.topicsMax).map((n) => ({
    name: longName(n),
    id: `${n}`.padStart(16),
    partitionCount: 1_000,
  }));
  const subscription = topics.map(({ name, id }) => ({ name, id }));
  const members = range(groupLimits.membersMax).map((n) => ({
    id: `${n}`.padStart(16),
    topics: subscription,
    assignor: "range",
  }));
  await cluster.call(async (ctx) => {
    const group = await findOrCreateGroup(ctx, longName(0));
    await replaceGroup(ctx, group, rebalance(group, members, topics));
  });
  expect(bytesOf(cluster.table.get(groupKey(longName(0))))).toBeGreaterThan(200_000);
  expect(bytesOf(cluster.table.get(groupKey(longName(0))))).toBeLessThan(250_000);
});

test("no call costs more with ten times the groups", async () => {
  const bills = [];
  for (const others of [3, 30]) {
    const { cluster, join, poll, reset, describe } = await stage({ partitions: 2, records: 2 });
    for (const other of range(others)) await poll(await join({ group: `g${other}` }), { group: `g${other}` });
    const { readUnits, writeUnits } = await meter(cluster, async () => {
      await poll(await join(), { commit: [at(0, 1)] });
      await reset("latest");
      await describe();
    });
    bills.push({ readUnits, writeUnits });
  }
  expect(bills[1]).toEqual(bills[0]);
});

// docs/consuming.md prices these counts.
test.each([
  [{ waitMs: 0 }, { readUnits: 5, writeUnits: 1 }],
  [{ waitMs: 20_000 }, { readUnits: 64, writeUnits: 1 }],
])("an idle member's poll with %j costs %j", async (fields, expected) => {
  const { cluster, join, poll, polling } = await stage({ records: 1, ...deployed });
  const member = await join();
  const { positions } = await poll(member);
  await poll(member, { commit: positions });
  await cluster.runFor(2_000);
  const idlePoll = polling(member, { commit: positions, ...fields });
  const asDeployed = () => cluster.call((ctx) => idlePoll({ ...ctx, watcher: new PollingWatcher(ctx.clock) }));
  await asDeployed();
  if (fields.waitMs === 0) await cluster.runFor(30_000);
  expect(await meter(cluster, asDeployed)).toMatchObject(expected);
});

test("an idle push consumer of 10 partitions costs one small sweep a minute", async () => {
  const { cluster } = await stage({ partitions: 10, records: 1, ...deployed });
  const rig = pushRig(cluster, reliably(10), { group: "g", topics: ["t"] }, () => {});
  rig.pumpChanges();
  rig.pumpSweeps();
  await cluster.runFor(90_000);
  expect(await meter(cluster, () => cluster.runFor(60_000))).toMatchObject({ readUnits: 16, writeUnits: 1 });
});
