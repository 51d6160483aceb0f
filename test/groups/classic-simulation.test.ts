import { expect, test } from "vitest";
import { joinClassic } from "../../engine/groups/classic/join.ts";
import { commitClassic, readOffsets } from "../../engine/groups/classic/offsets.ts";
import { heartbeatClassic, leaveClassic } from "../../engine/groups/classic/session.ts";
import { syncClassic } from "../../engine/groups/classic/sync.ts";
import { resetOffsets } from "../../engine/groups/reset.ts";
import { createCaches } from "../../shared/ports/caches.ts";
import { findGroup, findOrCreateGroup } from "../../shared/store/table/groups.ts";
import { pauseAt } from "../simulator/kernel/pause.ts";
import { isCursorWrite, stage } from "./stage.ts";

const sessionTimeoutMs = 6_000;

const joining =
  (fields = {}) =>
  (ctx) =>
    joinClassic(ctx, {
      group: "g",
      memberId: "",
      clientId: "c",
      clientHost: "",
      sessionTimeoutMs,
      rebalanceTimeoutMs: 10_000,
      protocolType: "test",
      protocols: [{ name: "p", metadata: new Uint8Array() }],
      mustConfirmId: false,
      ...fields,
    });

const committing = (member, id, offset) => (ctx) =>
  commitClassic(ctx, "g", member, [{ id, offset, leaderEpoch: -1, metadata: "" }]);

const fetching = (ids) => async (ctx) =>
  (await readOffsets(ctx, await findGroup(ctx, "g"), ids)).map((cursor) => cursor.committed?.offset);

async function enter(cluster) {
  const { memberId, generation } = await cluster.call(joining());
  const member = { memberId, generation: generation.id };
  await cluster.call((ctx) => syncClassic(ctx, { group: "g", ...member, assignments: new Map() }));
  return member;
}

/** A member has committed offset 1, and its commit of offset 5 has stalled for longer than its session. */
async function stalledCommit() {
  const staged = await stage({ records: 5 });
  const { cluster, ids } = staged;
  const member = await enter(cluster);
  await cluster.call(committing(member, ids[0], 1));
  const stalled = await pauseAt(cluster, isCursorWrite, committing(member, ids[0], 5));
  await cluster.runFor(2 * sessionTimeoutMs);
  return { ...staged, stalled };
}

test("a stalled commit does not land once the next owner has fetched its offset", async () => {
  const { cluster, ids, stalled } = await stalledCommit();
  await enter(cluster);
  expect(await cluster.call(fetching(ids))).toEqual([1]);
  await expect(stalled.resume()).rejects.toMatchObject({ code: "UNKNOWN_MEMBER_ID" });
  expect(await cluster.call(fetching(ids))).toEqual([1]);
});

test("a stalled commit does not undo a reset", async () => {
  const { reset, committed, stalled } = await stalledCommit();
  await reset("earliest");
  await expect(stalled.resume()).rejects.toMatchObject({ code: "UNKNOWN_MEMBER_ID" });
  expect(await committed()).toEqual([0]);
});

test("a stalled reset is refused once a Kafka member has joined and fetched its offset", async () => {
  const { cluster, ids, reset, committed } = await stage({ records: 5 });
  await reset({ offset: 3 });
  const resetting = (ctx) => resetOffsets(ctx, { group: "g", ids, to: "earliest", dryRun: false });
  const stalled = await pauseAt(cluster, isCursorWrite, resetting);
  await enter(cluster);
  expect(await cluster.call(fetching(ids))).toEqual([3]);
  await expect(stalled.resume()).rejects.toMatchObject({ code: "NON_EMPTY_GROUP" });
  expect(await committed()).toEqual([3]);
});

test("a stalled reset lands though a member has joined over HTTP and polled", async () => {
  const { cluster, ids, join, poll, committed } = await stage({ records: 5 });
  const resetting = (ctx) => resetOffsets(ctx, { group: "g", ids, to: { offset: 2 }, dryRun: false });
  const stalled = await pauseAt(cluster, isCursorWrite, resetting);
  await poll(await join());
  await stalled.resume();
  expect(await committed()).toEqual([2]);
});

test("a group changes protocol, or is reset, only while it is empty, and keeps its offsets", async () => {
  const { cluster, ids, join, poll, reset, describe } = await stage({ records: 5 });
  const member = await enter(cluster);
  await cluster.call(committing(member, ids[0], 3));
  expect(await describe()).toMatchObject({ protocol: "kafka", members: [{ clientId: "c" }], offsets: [{ lag: 2 }] });
  await expect(join()).rejects.toMatchObject({ code: "NON_EMPTY_GROUP" });
  await expect(reset("latest")).rejects.toMatchObject({ code: "NON_EMPTY_GROUP" });
  await cluster.call((ctx) => leaveClassic(ctx, "g", [member]));
  expect((await poll(await join())).records.list.map(({ offset }) => offset)).toEqual([3, 4]);
  await expect(cluster.call(joining())).rejects.toMatchObject({ code: "INCONSISTENT_GROUP_PROTOCOL" });
  await cluster.runFor(50_000);
  await enter(cluster);
  expect(await cluster.call(fetching(ids))).toEqual([3]);
});

test("heartbeats are written once in a third of a session, and a silent member gets a whole one", async () => {
  const { cluster, describe } = await stage();
  const member = await enter(cluster);
  const written = new Set();
  for (let beats = 0; beats < 24; beats++) {
    await cluster.runFor(500);
    await cluster.call((ctx) => heartbeatClassic(ctx, "g", member));
    written.add(cluster.table.items().find(({ pk }) => pk.startsWith("heartbeats#")).at);
  }
  expect(written.size).toBeLessThanOrEqual(8);
  await cluster.runFor(sessionTimeoutMs - 200);
  expect((await describe()).members).toHaveLength(1);
  await cluster.runFor(sessionTimeoutMs / 3 + 200);
  expect(await describe()).toMatchObject({ members: [], kafka: { state: "Empty" } });
});

test("a leader that sends heartbeats but no assignment is removed at the rebalance timeout", async () => {
  const { cluster } = await stage();
  const { memberId, generation } = await cluster.call(joining());
  const beat = async () => {
    await cluster.runFor(3_000);
    await cluster.call((ctx) => heartbeatClassic(ctx, "g", { memberId, generation: generation.id }));
  };
  for (let beats = 0; beats < 3; beats++) await beat();
  await expect(beat()).rejects.toMatchObject({ code: "UNKNOWN_MEMBER_ID" });
});

test("a log that allows only format 1 refuses Kafka groups and new names, and stores none", async () => {
  const { cluster, ids, join } = await stage();
  cluster.table.delete({ pk: "cluster", sk: "format" });
  const member = { memberId: "", generation: -1 };
  for (const work of [joining(), committing(member, ids[0], 1), (ctx) => findOrCreateGroup(ctx, "a/b")]) {
    await expect(cluster.call((ctx) => work({ ...ctx, caches: createCaches() }))).rejects.toThrow(/cairnlog upgrade/);
  }
  await join();
  expect(cluster.table.items().filter(({ sk }) => sk === "group")).toMatchObject([{ name: "g", f: 1 }]);
});
