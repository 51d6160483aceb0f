import assert from "node:assert/strict";
import { joinClassic } from "../../engine/groups/classic/join.ts";
import { syncClassic } from "../../engine/groups/classic/sync.ts";
import { commitInTransaction } from "../../engine/groups/classic/transactional-offsets.ts";
import { type ConsumedOffset, offsetsOf } from "../../engine/groups/consumed-offsets.ts";
import { joinGroup } from "../../engine/groups/membership.ts";
import { poll } from "../../engine/groups/poll.ts";
import type { Context } from "../../shared/ports/context.ts";
import { afterReset } from "../../shared/protocol/groups/cursor.ts";
import { changeCursor, readCursor } from "../../shared/store/table/cursors.ts";
import { pollLimits } from "../groups/sink.ts";
import { nth } from "../simulator/kernel/pause.ts";
import { refused, type Step, wait, x } from "./steps.ts";
import { at, story } from "./story.ts";
import {
  after,
  callOf,
  commitPoint,
  cursorRead,
  cursorWrite,
  group,
  itemRead,
  offsets,
  Producer,
  whole,
  wholeWith,
} from "./transactional.ts";

async function joinAsKafka(ctx: Context) {
  const { memberId, generation } = await joinClassic(ctx, {
    group: "g",
    memberId: "",
    clientId: "c",
    clientHost: "",
    sessionTimeoutMs: 6_000,
    rebalanceTimeoutMs: 6_000,
    protocolType: "test",
    protocols: [{ name: "p", metadata: new Uint8Array() }],
    mustConfirmId: false,
  });
  const member = { memberId, generation: generation?.id ?? -1 };
  await syncClassic(ctx, { ...member, group: "g", assignments: new Map() });
  return member;
}

/** Each takes the place of the last. */
const joinOverHttp = (ctx: Context) =>
  joinGroup(ctx, { group: "g", topics: ["t"], sessionTimeoutMs: 45_000, reset: "earliest", instanceId: "only" });

const pollAs = (memberId: string) => (ctx: Context) =>
  poll(ctx, { group: "g", memberId, commit: [], positions: [], maxRecords: 10, waitMs: 0, ...pollLimits });

function process(value: string, memberId: string, consumed: readonly ConsumedOffset[]): Step<unknown> {
  return async (ctx, log) =>
    wholeWith(value, await offsetsOf(ctx, { name: "g", memberId, offsets: consumed }))(ctx, log);
}

story(
  "an offset that its transaction's end overtakes is not left pending",
  { guards: ["offsets: cursor first", "finish: every cursor"] },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.open);
    await log.race(refused(p.offset(5)), after(cursorRead, itemRead), [p.abort]);
    assert.deepEqual(await log.run(offsets), { committed: undefined, pending: [] });
  },
);

story(
  "a stalled offset does not join the producer's next transaction",
  { guards: ["offsets: same serial"] },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.open);
    await log.race(refused(p.offset(5)), cursorRead, [p.abort, p.open]);
    assert.deepEqual(await log.run(p.commit, offsets), { committed: undefined, pending: [] });
  },
);

story(
  "a stalled finisher does not commit the next transaction's offset",
  { guards: ["finish: own offset"] },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.open, p.offset(5));
    await log.race(p.commit, cursorRead, [p.commit, p.open, p.offset(9)]);
    assert.deepEqual(await log.run(p.abort, offsets), { committed: 5, pending: [] });
  },
);

story(
  "a stalled offset does not lower a later one of its transaction",
  { guards: ["offsets: never lower"] },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.open);
    await log.race(p.offset(5), cursorWrite, [p.offset(5), p.offset(9)]);
    assert.deepEqual(await log.run(p.commit, offsets), { committed: 9, pending: [] });
  },
);

story(
  "a transaction does not undo a reset that came after its offset",
  { guards: ["offsets: reset clears"] },
  async (log) => {
    const p = await Producer.init(log);

    const rewind: Step<unknown> = async (ctx, { id }) =>
      changeCursor(ctx, group, await readCursor(ctx, group, id), (cursor) =>
        afterReset(cursor, { offset: 0, leaderEpoch: 0 }, 0),
      );
    assert.deepEqual(await log.run(p.open, p.offset(5), rewind, p.commit, offsets), { committed: 0, pending: [] });
  },
);

story(
  "a member that lost its partition while its offset was on its way cannot commit",
  { guards: ["offsets: generation after", "offsets: must abort"] },
  async (log) => {
    const p = await Producer.init(log);

    const member = await log.run(joinAsKafka);
    const commits = [{ id: log.id, offset: 5, leaderEpoch: 0, metadata: "" }];
    const sendOffset: Step<unknown> = (ctx) =>
      commitInTransaction(callOf(ctx), p.identity, { ...member, group: "g" }, commits).catch(({ code }) => code);
    await log.run(p.send("a"));
    assert.equal(await log.race(sendOffset, cursorWrite, [wait(20_000), joinAsKafka]), "UNKNOWN_MEMBER_ID");
    await log.run(refused(p.commit), p.abort);
    await log.reads();
  },
);

story(
  "input that one transaction has consumed gives no output in another",
  { guards: ["request: from"] },
  async (log) => {
    const late = await log.race(refused(whole("k1", "again", [0, 2])), cursorWrite, [whole("k2", "once", [0, 3])]);
    assert.deepEqual([late.code, late.written], ["OFFSET_MISMATCH", "no"]);
    await log.reads("once");
  },
);

story(
  "two transactions do not both have an offset pending from one input",
  { guards: ["request: no other pending"] },
  async (log) => {
    await log.race(whole("k1", "once", [0, 2]), commitPoint, [refused(whole("k2", "again", [0, 2]))]);
    await log.reads("once");
  },
);

story("a member that has been replaced cannot commit a transaction", { guards: ["request: owner"] }, async (log) => {
  await log.run(x);
  const memberId = await log.run(joinOverHttp);
  const { consumed } = await log.run(pollAs(memberId));
  await log.run(pollAs(await log.run(joinOverHttp)));
  const zombie = await log.run(refused(process("zombie", memberId, consumed)));
  assert.equal(zombie.code, "FENCED_MEMBER");
});

story(
  "whoever takes a partition over is given no records while its offset is pending",
  { guards: ["poll: pending offset"] },
  async (log) => {
    await log.run(x);
    const memberId = await log.run(joinOverHttp);
    const { consumed } = await log.run(pollAs(memberId));
    const committing = await log.pause(process("output", memberId, consumed), commitPoint);
    const successor = pollAs(await log.run(joinOverHttp));
    assert.deepEqual((await log.run(successor)).consumed, []);
    await committing.resume();
    assert.deepEqual(
      (await log.run(successor)).records.list.map(({ offset }) => offset),
      [1],
    );
  },
);

story(
  "a stalled batch of an aborted attempt does not join the request's next attempt",
  { guards: ["request: batch serial"] },
  async (log) => {
    const first = await log.pause(refused(whole("key", "a")), at.append);
    const second = await log.pause(whole("key", "a"), nth(2, commitPoint));
    const end = log.head.logEnd;
    await first.resume();
    assert.equal(log.head.logEnd, end);
    await second.resume();
    await log.reads("a");
  },
);

story(
  "a stalled attempt does not commit the request's next attempt half-way",
  { guards: ["request: commit serial"] },
  async (log) => {
    const first = await log.pause(refused(whole("key", "a")), commitPoint);
    const second = await log.pause(whole("key", "a"), nth(2, at.append));
    await first.resume();
    await second.resume();
    await log.reads("a");
  },
);

story(
  "a request that another with its key has aborted is not told that one's offsets",
  { guards: ["request: digest"] },
  async (log) => {
    const first = await log.race(refused(whole("key", "a")), commitPoint, [whole("key", "b")]);
    assert.deepEqual([first.code, first.written], ["IDEMPOTENCY_KEY_REUSED", "no"]);
    await log.reads("b");
  },
);
