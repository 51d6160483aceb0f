// Failures that Kafka's replication has had, by the name of the proposal or ticket that fixed each.
import assert from "node:assert/strict";
import { offsetForEpoch } from "../../engine/leader/offsets.ts";
import {
  A,
  B,
  C,
  catchUp,
  collect,
  down,
  electAmong,
  electB,
  electUncleanAmong,
  expand,
  fetch,
  leaveAAlone,
  maintain,
  minute,
  prefer,
  produce,
  reconcile,
  refused,
  repair,
  reset,
  type Step,
  send,
  shrink,
  spill,
  tombstone,
  u,
  up,
  wait,
  wipe,
  x,
  y,
} from "./steps.ts";
import { at, story } from "./story.ts";

const config = { "min.insync.replicas": 1 };
const endOfEpoch =
  (epoch: number): Step<number | null> =>
  (ctx, { id }) =>
    offsetForEpoch(ctx, id, epoch);

story("KIP-101, loss: a follower that restarts keeps an acknowledged record", {}, async (log) => {
  // B has no high watermark of its own to fall behind and truncate to: the append is what commits.
  await log.run(x, down(B), reconcile, up(B), down(A), y);
  assert.equal(log.head.leader, B);
  await log.reads("x", "y");
});

story("KIP-101, divergence: the old leader gives up a record that only it had", {}, async (log) => {
  await log.run(u, down(A), x, up(A), reconcile);
  assert.deepEqual(log.head.isr, [A, B, C]);
  await log.reads("x");
});

story("KIP-279: replicas agree after unclean elections back and forth", { config }, async (log) => {
  await log.run(...leaveAAlone, produce("a0"), electUncleanAmong(B), produce("b0"));
  // The first cut took A's end back too, so there is no stale offset 0 for A to build on.
  assert.equal(log.replica(A).end, 0);
  await log.run(electUncleanAmong(A), produce("a1"), electUncleanAmong(B), produce("b1"), reconcile);
  assert.deepEqual(log.head.isr, [A, B, C]);
  await log.reads("b1");
});

story("KAFKA-7415, KAFKA-10706: epochs without writes still have an end", {}, async (log) => {
  await log.run(x, electB, electAmong(A, C), electB, y, reconcile);
  for (const epoch of [0, 1, 2]) assert.equal(await log.run(endOfEpoch(epoch)), 1);
  assert.equal(await log.run(endOfEpoch(3)), 2);
  assert.deepEqual(log.head.isr, [A, B, C]);
  await log.reads("x", "y");
});

story("KIP-320: a reader is told where an unclean leader diverged", { config }, async (log) => {
  const records = (name: string, count: number) => send(Array.from({ length: count }, () => [name, name]));
  await log.run(records("kept", 80), ...leaveAAlone, records("cut", 20));
  const { nextOffset: offset, leaderEpoch } = await log.run(fetch());
  await log.run(electUncleanAmong(B, C), records("new", 40));
  assert.deepEqual([offset, log.head.hw], [100, 120]);
  assert.deepEqual(await log.run(refused(fetch({ offset, leaderEpoch }))), { code: "LOG_TRUNCATED", divergedAt: 80 });
});

story("KIP-320, zombie leader: work from an old epoch commits nothing and leaves the ISR alone", {}, async (log) => {
  await log.run(u);
  const servingC = await log.pause(catchUp(C), at.headWrite);
  const droppingC = await log.pause(shrink(C), at.headWrite);
  await log.run(electB);
  const elected = log.head;
  await servingC.resume();
  await droppingC.resume();
  assert.deepEqual(log.head, elected);
});

story("KIP-207: the latest offset does not go back in a failover", {}, async (log) => {
  // There is one high watermark, in the head, so a new leader has no lower one to report.
  const before = await log.run(x, y, u, fetch({ offset: "latest" }));
  const after = await log.run(down(A), electB, fetch({ offset: "latest" }));
  assert.deepEqual([before.nextOffset, after.nextOffset], [2, 2]);
});

story("KAFKA-7128: a replica without every committed record neither joins a new leader nor leads", {}, async (log) => {
  await log.run(x, shrink(C), y, electB, down(C), expand(C));
  assert.deepEqual(log.head.isr, [B]);
  await log.run(up(C), electAmong(C));
  assert.deepEqual([log.head.leader, log.head.hw], [null, 2]);
});

story("KIP-497: no write commits past a proposed ISR change, and a stale proposal fails", {}, async (log) => {
  // A proposal stops appends, so there is never a doubt about which ISR a write must reach.
  await log.run(shrink(C));
  await log.race(expand(C), at.apply, [x]);
  assert.deepEqual(log.head.tail[0]?.holders, [A, B, C]);
  await log.race(shrink(C), at.headWrite, [electB]);
  assert.deepEqual(log.head.isr, [B, C]);
  await log.reads("x");
});

story("KIP-903: a late proposal does not admit a replica that has started again", {}, async (log) => {
  await log.run(x, shrink(B));
  await log.race(expand(B), at.headWrite, [wipe(B), reset(B)]);
  assert.deepEqual(log.head.isr, [A, C]);
  await log.run(electB);
  assert.equal(log.head.leader, C);
  await log.reads("x");
});

story("KIP-966: the last replica standing does not lead once it has lost its data", {}, async (log) => {
  await log.run(x, prefer(C), shrink(A), y, shrink(B), u);
  assert.equal(log.head.hw, 2);
  await log.run(wipe(C), repair(C), reconcile);
  assert.deepEqual(log.head.isr, [A, B, C]);
  await log.reads("x", "y");
});

story(
  "KAFKA-17076: offsets are not reused when compaction empties the last batch",
  { config: { "cleanup.policy": "compact", "delete.retention.ms": minute } },
  async (log) => {
    await log.run(x, tombstone("k"), maintain, wait(2 * minute), maintain, reset(B), catchUp(B), electB);
    const { values, nextOffset } = await log.run(fetch({ replica: B }));
    assert.deepEqual([log.head.leader, values, nextOffset], [B, ["x"], 2]);
    assert.equal((await log.run(y)).baseOffset, 2);
  },
);

story(
  "KAFKA-7190: a retry is known after retention has removed its batch",
  { config: { "retention.ms": minute } },
  async (log) => {
    await log.run(x, spill, wait(20 * minute), maintain, collect);
    assert.equal(log.head.logStart, 1);
    const { baseOffset, duplicate } = await log.run(x);
    assert.deepEqual([baseOffset, duplicate], [0, true]);
    await log.run(y);
    await log.reads("y");
  },
);
