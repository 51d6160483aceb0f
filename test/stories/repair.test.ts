import assert from "node:assert/strict";
import { requestElection } from "../../engine/admin/operations.ts";
import { startPumps } from "../simulator/kernel/pumps.ts";
import {
  A,
  B,
  C,
  collect,
  down,
  endMove,
  fetch,
  lose,
  loseEntry,
  maintain,
  minute,
  moveTo,
  reconcile,
  repair,
  shrink,
  wait,
  wipe,
  x,
  y,
} from "./steps.ts";
import { story } from "./story.ts";

story(
  "a lost segment is restored though nobody reads it",
  { guards: ["segment check"], tuning: { scrubEveryMs: minute } },
  async (log) => {
    await log.run(x, maintain, lose(C, /\.log$/));
    startPumps(log.cluster);
    await log.run(wait(5 * minute));
    assert.ok(log.checker.replicas.isIntact(log.truth, C));
    await log.reads("x");
  },
);

story("a wiped replica is rebuilt though nobody reads it", { tuning: { scrubEveryMs: minute } }, async (log) => {
  await log.run(x, maintain, wipe(C));
  startPumps(log.cluster);
  await log.run(wait(5 * minute));
  assert.deepEqual(log.head.isr, [A, B, C]);
  await log.reads("x");
});

story("a damaged replica is not given up for wiped ones", { guards: ["verified replica: reset"] }, async (log) => {
  await log.run(x, maintain, wipe(B), wipe(C), lose(A, /manifests/), repair(A));
  assert.deepEqual([log.replica(A).since, log.replica(A).end], [0, 1]);
});

story(
  "a move does not give up the last good copy of a record",
  { guards: ["verified replica: retire"] },
  async (log) => {
    await log.run(x, y);
    await log.run(loseEntry(A, 1), moveTo(A), endMove, collect);
    assert.deepEqual(log.head.isr, [A]);
    await log.reads("x", "y");
  },
);

story(
  "an unclean election passes over a wiped replica",
  { guards: ["verified replica: unclean election"] },
  async (log) => {
    await log.run(x, shrink(C), y, down(A), wipe(B));
    const { recordsLost } = await log.run((ctx) => requestElection(ctx, log.id, { type: "unclean" }));
    assert.deepEqual([log.head.leader, recordsLost], [C, 1]);
    await log.reads("x");
  },
);

story(
  "a record lost on every replica does not cost the others",
  { guards: ["reset: rest is kept"], config: { "unclean.leader.election.enable": true } },
  async (log) => {
    await log.run(x, y);
    await log.run(loseEntry(A, 1), loseEntry(B, 1), loseEntry(C, 1), repair(A), repair(B), repair(C), reconcile);
    assert.deepEqual((await log.run(fetch({ maxRecords: 1 }))).values, ["x"]);
  },
);
