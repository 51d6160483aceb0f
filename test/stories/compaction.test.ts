import assert from "node:assert/strict";
import { nth } from "../simulator/kernel/pause.ts";
import {
  A,
  B,
  C,
  catchUp,
  down,
  electB,
  electUncleanAmong,
  expand,
  fetch,
  lose,
  maintain,
  minute,
  mirror,
  mirrorOneRound,
  produce,
  put,
  reconcile,
  repair,
  reset,
  seal,
  shrink,
  tombstone,
  up,
  wait,
  x,
  y,
  z,
} from "./steps.ts";
import { at, story } from "./story.ts";

/** Each request gets a segment of its own, and each commit takes one segment. */
const compacted = {
  config: { "cleanup.policy": "compact", "delete.retention.ms": minute },
  tuning: { segmentBytesMax: 1 },
} as const;

const expireTombstones = wait(2 * minute);
/** Leaves the value in one segment and its tombstone in the next, on every replica. */
const writeThenDelete = [put("k", "old"), maintain, tombstone("k"), seal(A), mirror(B), mirror(C)] as const;

story(
  "a deleted key does not come back from a replica that missed the compaction",
  { ...compacted, guards: ["purge: mirrored"] },
  async (log) => {
    await log.run(...writeThenDelete, shrink(B), maintain, expireTombstones, maintain);
    await log.run(electB, mirrorOneRound(A));
    assert.deepEqual((await log.run(fetch({ replica: A }))).values, ["old", null]);
    await log.run(reconcile, maintain, expireTombstones, maintain);
    await log.reads();
  },
);

story(
  "a deleted key does not come back through a stalled repair",
  { ...compacted, guards: ["seal: source"] },
  async (log) => {
    await log.run(...writeThenDelete, shrink(C), maintain);
    // Only C, which still has the old value, can supply what B has lost.
    await log.run(lose(B, /0{20}\.log$/), down(A));
    const repairing = await log.pause(repair(B), at.headWrite);
    await log.run(up(A), mirror(C), expand(C), expireTombstones);
    // A purges the tombstone, and dies before the others have mirrored that.
    await log.pause(maintain, at.store("put", B));
    await repairing.resume();
    await log.run(electB, mirrorOneRound(A));
    assert.ok(!(await log.run(fetch({ replica: A }))).values.includes("old"));
  },
);

story(
  "a deleted key does not come back after an unclean cut below what was cleaned",
  { ...compacted, guards: ["truncate: cleanedTo"] },
  async (log) => {
    await log.run(put("k", "old"), x, y, maintain, reset(B));
    await log.race(catchUp(B), nth(2, at.headWrite), [electUncleanAmong(B)]);
    assert.equal(log.head.logEnd, 1);
    await log.run(reconcile, tombstone("k"), z, produce("w"), maintain, expireTombstones, maintain);
    await log.reads("z", "w");
  },
);

/** With room for one key, the run below takes four passes and more commits than this. */
const commitsMax = 16;

for (let commit = 1; commit <= commitsMax; commit++) {
  const setting = { ...compacted, tuning: { ...compacted.tuning, compactionKeysMax: 1 } };
  story(
    `a new leader finishes a compaction of several passes that stalled at commit ${commit}`,
    setting,
    async (log) => {
      await log.run(put("j", "old"), put("k", "old"), tombstone("k"), put("j", "new"));
      await log.race(maintain, nth(commit, at.headWrite), [electB, mirrorOneRound(A), expand(A), maintain]);
      await log.run(expireTombstones, maintain);
      await log.reads("new");
    },
  );
}
