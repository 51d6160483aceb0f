import assert from "node:assert/strict";
import {
  A,
  B,
  C,
  catchUp,
  collect,
  deleteBefore,
  electB,
  electUncleanAmong,
  expand,
  fetch,
  floor,
  leaveAAlone,
  maintain,
  minute,
  mirrorOneRound,
  reconcile,
  refused,
  reset,
  seal,
  shrink,
  spill,
  u,
  v,
  wait,
  x,
  y,
  z,
} from "./steps.ts";
import { at, story } from "./story.ts";

story("a stalled transition does not undo a reset", { guards: ["version"] }, async (log) => {
  await log.run(x);
  await log.race(floor, at.headWrite, [reset(C), catchUp(C), collect]);
  assert.equal(log.replica(C).since, 1);
});

story("a spill keeps what is appended meanwhile", { guards: ["changed paths only"] }, async (log) => {
  await log.run(x);
  await log.race(spill, at.headWrite, [y]);
  await log.reads("x", "y");
});

story("a batch stays committed when its holders leave the head", { guards: ["store settle"] }, async (log) => {
  await log.run(x, spill);
  await log.reads("x");
});

story("nothing commits below min.insync.replicas", { guards: ["minIsr"] }, async (log) => {
  await log.run(...leaveAAlone, u);
  await log.reads();
});

story("a copy of a truncated batch does not count for its successor", { guards: ["progress: epoch"] }, async (log) => {
  await log.run(u);
  await log.race(catchUp(C), at.headWrite, [electB, v]);
  await log.reads("v");
});

story("a stalled spill does not drop a later epoch's entries", { guards: ["spill: epoch"] }, async (log) => {
  await log.run(u);
  await log.race(spill, at.headWrite, [electB, y]);
  await log.reads("y");
});

story("a stalled spill's page does not stand in for a later epoch's", { guards: ["page key"] }, async (log) => {
  await log.run(x, u);
  await log.race(spill, at.pageWrite, [electB, y, spill, spill]);
  await log.reads("x", "y");
});

story("entries of two epochs can both be found after a spill", { guards: ["page epoch"] }, async (log) => {
  await log.run(x, electB, y, spill);
  await log.reads("x", "y");
});

story(
  "a segment of records that were since cut is dropped",
  { guards: ["seal: epoch"], config: { "min.insync.replicas": 1 } },
  async (log) => {
    await log.run(...leaveAAlone, x);
    await log.race(seal(A), at.headWrite, [electUncleanAmong(B, C), y]);
    await log.run(reconcile);
    await log.reads("y");
  },
);

story("a stalled seal does not replace a longer one", { guards: ["seal: manifest"] }, async (log) => {
  await log.run(x, y);
  await log.race(seal(A, 1), at.headWrite, [seal(A)]);
  await log.reads("x", "y");
});

story("a segment that was collected is not sealed", { guards: ["seal: floor"] }, async (log) => {
  await log.run(x);
  await log.race(seal(A), at.headWrite, [floor, collect]);
  await log.reads("x");
});

story("an old segment can be mirrored while the collector runs", { guards: ["seal: new ids"] }, async (log) => {
  await log.run(x, seal(A), floor, mirrorOneRound(C));
  assert.equal(log.replica(C).sealedEnd, 1);
  await log.race(mirrorOneRound(B), at.headWrite, [collect]);
  assert.equal(log.replica(B).sealedEnd, 1);
  await log.reads("x");
});

story("a clean election resets no replica", { guards: ["seal: committed"] }, async (log) => {
  await log.run(x, u);
  await log.race(maintain, at.store("put", B), [electB]);
  assert.deepEqual([log.replica(A).since, log.replica(A).sealedEnd], [0, 1]);
  await log.reads("x");
});

story("records that are not committed cannot be deleted", { guards: ["trim: hw"] }, async (log) => {
  await log.run(...leaveAAlone, u, v);
  assert.equal((await log.run(refused(deleteBefore(1)))).code, "OFFSET_OUT_OF_RANGE");
});

story("a replica behind the log's start catches up from there", { guards: ["trim: ends"] }, async (log) => {
  await log.run(shrink(C), x, deleteBefore(1), floor, collect, y, reconcile);
  assert.deepEqual(log.head.isr, [A, B, C]);
  await log.reads("y");
});

story("an epoch is remembered for as long as its tokens are", { guards: ["prune epoch: window"] }, async (log) => {
  await log.run(x, spill, electB, expand(A), maintain, collect, x);
  await log.reads("x");
});

story(
  "a reader learns of a truncation whose epoch the head has pruned",
  { guards: ["prune epoch: record"], config: { "min.insync.replicas": 1 } },
  async (log) => {
    await log.run(x, ...leaveAAlone, y);
    const { nextOffset: offset, leaderEpoch } = await log.run(fetch());
    await log.run(
      electUncleanAmong(B, C),
      z,
      reconcile,
      maintain,
      wait(log.cluster.tuning.idempotenceWindowMs + minute),
      collect,
    );
    assert.deepEqual(
      log.head.epochs.map(({ startOffset }) => startOffset),
      [2],
    );
    assert.deepEqual(await log.run(refused(fetch({ offset, leaderEpoch }))), { code: "LOG_TRUNCATED", divergedAt: 1 });
  },
);
