import { expect, test } from "vitest";
import { deleteTopic } from "../../engine/admin/topics.ts";
import { announce, deleteGroup } from "../../engine/groups/admin.ts";
import { commitOffsets } from "../../engine/groups/commit.ts";
import { leaveGroup } from "../../engine/groups/membership.ts";
import { setOffsets } from "../../engine/groups/reset.ts";
import { groupKey } from "../../shared/store/table/groups.ts";
import { headKey } from "../../shared/store/table/heads.ts";
import { reviseRestoreGuard } from "../../shared/store/table/restore-guard.ts";
import { always, gate, once, pauseAt } from "../simulator/kernel/pause.ts";
import { at, isCursorWrite, offsetsOf, range, stage } from "./stage.ts";
import { commitAndLose } from "./truncation.ts";

const committing = (memberId, offsets) => (ctx) => commitOffsets(ctx, { group: "g", memberId }, offsets);
const cursorItems = (cluster) => cluster.table.items().filter(({ pk }) => pk.startsWith("cursors#"));

test("a commit that stalls at its write does not land once its member has expired", async () => {
  const { cluster, join, poll, committed } = await stage({ records: 5 });
  const member = await join();
  await poll(member);
  const stalled = await pauseAt(cluster, isCursorWrite, committing(member, [at(0, 5)]));
  await cluster.runFor(50_000);
  expect(await committed()).toEqual([]);
  await expect(stalled.resume()).rejects.toMatchObject({ code: "FENCED_MEMBER" });
  expect(offsetsOf(await poll(await join()))).toEqual(range(5));
});

test("a poll that stalls before it claims cannot commit once its member has expired", async () => {
  const { cluster, join, polling, committed } = await stage({ records: 5 });
  const stalled = await pauseAt(cluster, isCursorWrite, polling(await join(), { commit: [at(0, 5)] }));
  await cluster.runFor(50_000);
  await committed();
  await expect(stalled.resume()).rejects.toMatchObject({ code: "UNKNOWN_MEMBER_ID" });
  expect(await committed()).toEqual([]);
});

test("a claim that lands after its member has gone does not block the next member", async () => {
  const { cluster, join, poll, polling } = await stage({ records: 2 });
  const member = await join();
  const stalled = await pauseAt(cluster, isCursorWrite, polling(member));
  await cluster.call((ctx) => leaveGroup(ctx, { group: "g", memberId: member }));
  const heir = await join();
  await stalled.resume();
  expect(offsetsOf(await poll(heir))).toEqual([0, 1]);
});

test("a poll from an earlier generation does not take a partition back", async () => {
  const { cluster, join, poll, polling, describe } = await stage({ partitions: 2 });
  const old = await join();
  const stalled = await pauseAt(cluster, /query cursors#/, polling(old));
  const young = await join();
  await poll(young);
  expect((await stalled.resume()).assignment).toHaveLength(1);
  expect((await describe()).offsets.map(({ memberId }) => memberId)).toEqual([old, young]);
});

test("a commit that lands late undoes neither a later commit nor a reset", async () => {
  const { cluster, join, poll, reset, committed } = await stage({ records: 9 });
  const member = await join();
  await poll(member);
  for (const [overtake, expected] of [
    [() => poll(member, { commit: [at(0, 7)] }), 7],
    [() => reset({ offset: 1 }), 1],
  ]) {
    const { until, open } = gate();
    const mend = always(cluster, isCursorWrite, { kind: "landLate", until });
    await expect(poll(member, { commit: [at(0, 4)] })).rejects.toMatchObject({ failure: "unknown" });
    mend();
    await overtake();
    open();
    await cluster.runFor(100);
    expect(await committed()).toEqual([expected]);
  }
});

test("a commit that stalls through a reset is refused, though the member has since been told", async () => {
  const { cluster, join, poll, reset, committed } = await stage({ records: 5 });
  const member = await join();
  await poll(member);
  const stalled = await pauseAt(cluster, isCursorWrite, committing(member, [at(0, 5)]));
  await reset("earliest");
  await poll(member);
  await expect(stalled.resume()).rejects.toMatchObject({ code: "FENCED_MEMBER" });
  expect(await committed()).toEqual([0]);
});

test("a commit whose reply is lost is not reported as fenced", async () => {
  const { cluster, join, poll } = await stage({ records: 5 });
  const member = await join();
  await poll(member);
  once(cluster, isCursorWrite, { kind: "loseReply" });
  const answer = await poll(member, { commit: [at(0, 3)] });
  expect([offsetsOf(answer), answer.rejected]).toEqual([[3, 4], []]);
});

test("offsets set on an empty group do not land on a member that joins meanwhile", async () => {
  const { cluster, join, poll, committed } = await stage({ records: 5 });
  const stalled = await pauseAt(cluster, isCursorWrite, (ctx) => setOffsets(ctx, "g", [at(0, 5)]));
  await poll(await join());
  await expect(stalled.resume()).rejects.toMatchObject({ code: "NON_EMPTY_GROUP" });
  expect(await committed()).toEqual([0]);
});

test("a heartbeat that overtakes its member's expulsion wins", async () => {
  const { cluster, join, poll, polling, joining, describe } = await stage();
  const member = await join();
  await cluster.runFor(40_000);
  const heartbeat = await pauseAt(cluster, /update members#/, polling(member, { maxRecords: 0 }));
  await cluster.runFor(10_000);
  const expulsion = await pauseAt(cluster, /delete members#/, joining());
  await heartbeat.resume();
  await expulsion.resume();
  expect((await describe()).members).toHaveLength(2);
  await poll(member);
});

test("a join and a deletion that race leave a group with the member in it", async () => {
  const { cluster, join, poll, joining, reset } = await stage({ records: 1 });
  await reset("latest");
  const joiner = await pauseAt(cluster, /put members#/, joining());
  await cluster.call((ctx) => deleteGroup(ctx, "g"));
  const member = await joiner.resume();
  expect(offsetsOf(await poll(member))).toEqual([0]);

  await cluster.call((ctx) => leaveGroup(ctx, { group: "g", memberId: member }));
  const deletion = await pauseAt(cluster, /delete group#/, (ctx) => deleteGroup(ctx, "g"));
  await join();
  await expect(deletion.resume()).rejects.toMatchObject({ code: "NON_EMPTY_GROUP" });
});

test("a join that fails takes no share, and a leave that dies half way is finished by the others", async () => {
  const { cluster, join, poll, describe } = await stage({ partitions: 2 });
  const [stayer, leaver] = [await join(), await join()];
  await poll(leaver);
  once(cluster, /put group#/, { kind: "loseReply" });
  await expect(join()).rejects.toMatchObject({ failure: "unknown" });
  expect((await describe()).members).toHaveLength(2);
  once(cluster, /query cursors#/, { kind: "kill", sent: false });
  await expect(cluster.call((ctx) => leaveGroup(ctx, { group: "g", memberId: leaver }))).rejects.toThrow();
  expect((await poll(stayer)).assignment).toHaveLength(2);
});

test("a poll that waits longer than its session keeps its member, and takes over from one that dies", async () => {
  const { cluster, join, poll, append } = await stage({ partitions: 2 });
  const waiter = await join({ sessionTimeoutMs: 1_000 });
  await poll(await join({ sessionTimeoutMs: 5_000 }));
  await append(["x"], 1);
  const startedAt = cluster.now;
  expect((await poll(waiter, { waitMs: 20_000 })).records.list).toMatchObject([{ id: { partition: 1 } }]);
  expect(cluster.now - startedAt).toBeGreaterThan(4_500);
  expect(cluster.now - startedAt).toBeLessThan(5_500);
});

test("a position that an unclean election truncated goes back to that point, though the log has grown past it", async () => {
  const world = await stage({ records: 3, config: { "min.insync.replicas": 1 } });
  const member = await world.join({ reset: "latest" });
  await commitAndLose(world, ["lost", "lost"], () => world.poll(member, { commit: [at(0, 5)] }));
  await world.append(range(4));
  const answer = await world.poll(member);
  expect(answer.resets).toEqual([{ ...at(0, 3), reason: "truncation", from: 5 }]);
  expect(offsetsOf(answer)).toEqual([3, 4, 5, 6]);
});

test("a partition that cannot be read holds up no other, and keeps its position", async () => {
  const { cluster, ids, join, poll } = await stage({ partitions: 2, records: 2 });
  const member = await join();
  const { positions } = await poll(member, { maxRecords: 2 });
  always(cluster, ({ key, sk }) => key === headKey(ids[0]).pk && sk === "head", { kind: "fail", failure: "unknown" });
  const answer = await poll(member, { positions });
  expect(answer).toMatchObject({
    unavailable: [{ partition: 0, code: "STORAGE_ERROR" }],
    positions: [at(0, 1), at(1, 2)],
  });
});

test("while the log is frozen, a position past its end is not taken for out of range", async () => {
  const { cluster, join, poll } = await stage({ records: 2 });
  const member = await join();
  await cluster.call((ctx) => reviseRestoreGuard(ctx, (fence) => ({ ...fence, frozen: "the table was restored" })));
  const answer = await poll(member, { positions: [at(0, 9)] });
  expect(answer).toMatchObject({ resets: [], positions: [at(0, 9)], unavailable: [{ code: "STORAGE_ERROR" }] });
});

test("one record at a time, every partition gets its turn", async () => {
  const { join, poll } = await stage({ partitions: 3, records: 50 });
  const member = await join();
  let positions = [];
  for (const _ of range(30)) ({ positions } = await poll(member, { positions, maxRecords: 1 }));
  for (const { offset } of positions) expect(offset).toBeGreaterThan(3);
});

test("cursors go with their topic, and with their group", async () => {
  const { cluster, create, join, poll, describe } = await stage({ partitions: 2 });
  await create("other");
  await poll(await join({ topics: ["t", "other"] }));
  expect(cursorItems(cluster)).toHaveLength(3);
  await cluster.call((ctx) => deleteTopic(ctx, "t"));
  await describe();
  expect(cursorItems(cluster)).toHaveLength(1);
  await cluster.runFor(50_000);
  await cluster.call((ctx) => deleteGroup(ctx, "g"));
  expect(cluster.table.items().filter(({ pk }) => /^(group|members|cursors)#/.test(pk))).toEqual([]);
});

test("a group in a later format is refused, not overwritten", async () => {
  const { cluster, join } = await stage();
  await join();
  cluster.table.put({ ...cluster.table.get(groupKey("g")), f: 3 });
  await expect(cluster.call((ctx) => announce(ctx, "g"))).rejects.toThrow(/format 3/);
});
