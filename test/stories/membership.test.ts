import assert from "node:assert/strict";
import {
  A,
  B,
  C,
  catchUp,
  down,
  electB,
  electUncleanAmong,
  endMove,
  expand,
  leaveAAlone,
  moveTo,
  prefer,
  produce,
  reconcile,
  reset,
  retire,
  seal,
  shrink,
  spill,
  u,
  up,
  x,
  y,
} from "./steps.ts";
import { at, story } from "./story.ts";

const config = { "min.insync.replicas": 1 };

story("a replica that is always one batch behind still rejoins", { guards: ["copy while pending"] }, async (log) => {
  await log.run(shrink(C), x, catchUp(C), y, expand(C));
  assert.deepEqual(log.head.isr, [A, B, C]);
  await log.reads("x", "y");
});

story("a preferred election cuts nothing", { guards: ["prefer: logEnd"] }, async (log) => {
  await log.run(electB, u, down(A), prefer(A));
  assert.equal(log.head.leader, B);
  await log.run(up(A), prefer(A));
  assert.equal(log.head.leader, A);
  await log.run(catchUp(C));
  await log.reads("u");
});

story("an election passes over every broker that is down", { guards: ["elect: probe"], config }, async (log) => {
  await log.run(down(A), down(B), x);
  assert.deepEqual([log.head.leader, log.head.leaderEpoch], [C, 1]);
});

story(
  "a partition goes offline rather than lose a committed record",
  { guards: ["elect: complete"], config },
  async (log) => {
    await log.run(...leaveAAlone, x, electB);
    assert.equal(log.head.leader, null);
    await log.run(reconcile);
    await log.reads("x");
  },
);

story("the retry of a truncated batch is written", { guards: ["truncate: tokens"] }, async (log) => {
  await log.run(u, electB, produce("u"));
  await log.reads("u");
});

story(
  "a cut reaches entries that have left the tail",
  { guards: ["truncate: clamps tailStart", "truncate: clamps ends"] },
  async (log) => {
    await log.run(u, spill, electB, x, reconcile);
    await log.reads("x");
  },
);

story("a replica that sealed truncated records starts again", { guards: ["truncate: sealed"], config }, async (log) => {
  await log.run(...leaveAAlone, x, seal(A), electUncleanAmong(B, C), y, catchUp(A), expand(A));
  await log.reads("y");
});

story("an upload to a replica's old copy does not count for its new one", { guards: ["reset: epoch"] }, async (log) => {
  await log.race(x, at.append, [reset(C)]);
  await log.run(reconcile);
  await log.reads("x");
});

story(
  "a leader that is reset holds nothing and leads nothing",
  { guards: ["reset: holders", "reset: leadership"] },
  async (log) => {
    await log.run(x, reset(A));
    assert.deepEqual([log.head.leader, log.replica(A).end], [null, 0]);
    await log.run(y, reconcile);
    await log.reads("x", "y");
  },
);

story("the last complete replica is not reset", { guards: ["last complete replica: reset"], config }, async (log) => {
  await log.run(...leaveAAlone, x, reset(A));
  await log.reads("x");
});

story(
  "the last complete replica is not moved away",
  { guards: ["last complete replica: retire"], config },
  async (log) => {
    await log.run(...leaveAAlone, x, moveTo(B, C), retire);
    await log.reads("x");
    await log.run(reconcile, endMove);
    assert.deepEqual(log.head.isr, [B, C]);
    await log.reads("x");
  },
);
