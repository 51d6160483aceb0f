import assert from "node:assert/strict";
import { recover } from "../../engine/recovery/recover.ts";
import { createCaches } from "../../shared/ports/caches.ts";
import { readManifest } from "../../shared/store/objects/manifests.ts";
import { always } from "../simulator/kernel/pause.ts";
import { keyed, Process, sequence } from "./process.ts";
import {
  A,
  B,
  C,
  catchUp,
  collect,
  deleteBefore,
  down,
  electB,
  electUncleanAmong,
  expand,
  floor,
  leaveAAlone,
  lose,
  maintain,
  minute,
  mirror,
  prefer,
  put,
  repair,
  seal,
  shrink,
  spill,
  u,
  up,
  wait,
  x,
  y,
  z,
} from "./steps.ts";
import { at, story } from "./story.ts";

/** Each batch goes through a process of its own, which knows only what is stored. */
const sendCold = (log, value, firstSequence, epoch = 0) => new Process(log).send(value, sequence(firstSequence, epoch));

const ab = async (log) => assert.deepEqual([await sendCold(log, "a", 0), await sendCold(log, "b", 1)], [0, 1]);

/** The log knows both batches of `ab`, and what comes next. */
async function remembersAb(log) {
  assert.deepEqual([await sendCold(log, "a", 0), await sendCold(log, "b", 1)], [0, 1]);
  assert.equal(await sendCold(log, "d", 3), "OUT_OF_ORDER_SEQUENCE_NUMBER no");
}

const loseSnapshot = (broker) => (ctx, log) =>
  lose(broker, new RegExp(log.checker.replicas.stateKeys(log.truth, broker)[1]))(ctx, log);

/** These delete the pages of what they seal, so that only a snapshot can tell. */
const sealForGood = [spill, maintain, floor, collect];

story("sequences wrap, and a higher epoch starts at 0 and fences the lower", {}, async (log) => {
  assert.equal(await sendCold(log, "a", 2 ** 31 - 1), 0);
  assert.equal(await sendCold(log, "b", 0), 1);
  assert.equal(await sendCold(log, "c", 1, 1), "OUT_OF_ORDER_SEQUENCE_NUMBER no");
  assert.equal(await sendCold(log, "c", 0, 1), 2);
  assert.equal(await sendCold(log, "d", 1), "INVALID_PRODUCER_EPOCH no");
});

/** The process cannot read the head, so this batch times out with nothing written. */
async function timeOut(log, process, value, firstSequence) {
  const stop = always(log.cluster, at.headRead, { kind: "delay", until: log.cluster.sleep(200) });
  assert.equal(await process.send(value, { ...sequence(firstSequence), timeoutMs: 100 }), "REQUEST_TIMED_OUT no");
  stop();
  await log.cluster.runFor(200);
}

const uncached = { headCacheMs: 0 };

story(
  "a producer's second batch does not pass as its first while that is retried",
  { guards: ["failed producer"], tuning: uncached },
  async (log) => {
    const process = new Process(log);
    await timeOut(log, process, "a", 0);
    assert.equal(await process.send("b", sequence(1)), "REQUEST_TIMED_OUT no");
    assert.deepEqual(await log.answers(process.begin("a", sequence(0)), process.begin("b", sequence(1))), [0, 1]);
  },
);

story(
  "a later batch that is judged after the retry has arrived gets no sequence error",
  { tuning: uncached },
  async (log) => {
    const process = new Process(log);
    await process.send("a", sequence(0));
    await timeOut(log, process, "b", 1);
    const answers = [process.begin("c", sequence(2)), process.begin("b", sequence(1))];
    assert.deepEqual(await log.answers(...answers), ["REQUEST_TIMED_OUT no", 1]);
  },
);

story(
  "a producer's first batch is taken though its second failed before it",
  { guards: ["failed producer: earliest"], tuning: uncached },
  async (log) => {
    const process = new Process(log);
    await timeOut(log, process, "b", 1);
    await timeOut(log, process, "a", 0);
    assert.equal(await process.send("b", sequence(1)), "REQUEST_TIMED_OUT no");
    assert.equal(await process.send("a", sequence(0)), 0);
  },
);

story(
  "a true gap is reported though the producer keeps sending it",
  { guards: ["failed producer: ends"], tuning: uncached },
  async (log) => {
    const process = new Process(log);
    await process.send("a", sequence(0));
    await timeOut(log, process, "b", 1);
    await log.run(wait(20_000));
    assert.equal(await process.send("c", sequence(2)), "REQUEST_TIMED_OUT no");
    await log.run(wait(20_000));
    assert.equal(await process.send("c", sequence(2)), "OUT_OF_ORDER_SEQUENCE_NUMBER no");
  },
);

story("cached producer state does not outlive a truncation", { guards: ["producer cache: epoch"] }, async (log) => {
  const process = new Process(log);
  await log.run(z, u);
  assert.equal(await process.send("a", { ...sequence(0), acks: 1 }), 2);
  await log.run(electB, x, y);
  assert.equal(await process.send("a", sequence(0)), 3);
  await log.reads("z", "x", "y", "a");
});

story("producer state outlives the pages and an election", { guards: ["snapshot: fold"] }, async (log) => {
  await ab(log);
  await log.run(...sealForGood, down(A), electB);
  await remembersAb(log);
});

story(
  "a snapshot is kept through a seal that has no producer's batch",
  { guards: ["snapshot: carried"] },
  async (log) => {
    await ab(log);
    await log.run(...sealForGood, x, ...sealForGood);
    await remembersAb(log);
  },
);

story("the collector keeps the snapshot that a manifest names", { guards: ["snapshot: named"] }, async (log) => {
  await ab(log);
  await log.run(...sealForGood);
  await remembersAb(log);
});

story(
  "producer state outlives the records that compaction removes",
  { config: { "cleanup.policy": "compact" } },
  async (log) => {
    await ab(log);
    await log.run(put("a", "later"), put("b", "last"), ...sealForGood);
    await log.reads("later", "last");
    await remembersAb(log);
  },
);

story(
  "producer state outlives the segments that retention removes",
  { config: { "retention.ms": minute } },
  async (log) => {
    await ab(log);
    await log.run(maintain, wait(2 * minute), ...sealForGood);
    assert.equal(log.head.logStart, 2);
    await remembersAb(log);
  },
);

story(
  "producer state outlives the deletion of unsealed records",
  { guards: ["snapshot: before deletion"] },
  async (log) => {
    await ab(log);
    await log.run(deleteBefore(2), ...sealForGood);
    await remembersAb(log);
  },
);

story(
  "a snapshot that the log's start has passed causes no sequence error",
  { guards: ["snapshot: passed"] },
  async (log) => {
    await sendCold(log, "a", 0);
    await log.run(maintain, shrink(C));
    await sendCold(log, "b", 1);
    await log.run(deleteBefore(2), expand(C), prefer(C), down(A), down(B));
    assert.equal(await new Process(log).send("c", { ...sequence(2), acks: 1 }), 2);
  },
);

story(
  "a follower that copies segments copies the producer state too",
  { guards: ["snapshot: from the source"] },
  async (log) => {
    await log.run(shrink(C));
    await ab(log);
    await log.run(maintain, deleteBefore(2), x, seal(A), catchUp(C), mirror(C), expand(C), prefer(C));
    await remembersAb(log);
  },
);

story(
  "a snapshot forgets the batches that an unclean election truncates",
  { guards: ["snapshot: truncated"], tuning: { segmentBytesMax: 1 } },
  async (log) => {
    await log.run(shrink(C));
    await sendCold(log, "a", 0);
    await log.run(seal(A));
    await sendCold(log, "b", 1);
    await log.run(seal(A), seal(B));
    // C copies one round of segments, and with it a snapshot that covers more.
    const paused = await log.pause(catchUp(C), () => log.replica(C).end === 1);
    await log.run(electUncleanAmong(C));
    await paused.resume();
    await log.run(catchUp(B), expand(B), x);
    assert.equal(await sendCold(log, "b", 1), 2);
  },
);

story("a lost snapshot is restored from another replica", { guards: ["snapshot: repair"] }, async (log) => {
  await ab(log);
  await log.run(...sealForGood, loseSnapshot(A));
  await remembersAb(log);
  await log.run(repair(A), loseSnapshot(B), loseSnapshot(C));
  await remembersAb(log);
});

story(
  "a lost snapshot is built again from the entries that another replica has not sealed",
  { guards: ["snapshot: from entries"] },
  async (log) => {
    await ab(log);
    await log.run(seal(A), loseSnapshot(A), repair(A));
    await remembersAb(log);
  },
);

story(
  "a repair replaces a lost manifest that lists only deleted records",
  { guards: ["snapshot: lost manifest"] },
  async (log) => {
    await ab(log);
    await log.run(...sealForGood, deleteBefore(2), maintain);
    assert.equal(await sendCold(log, "c", 2), 2);
    // A process that has the manifest cached still looks for the snapshot that it names.
    const caches = createCaches();
    const warm = (step) => (ctx) => step({ ...ctx, caches }, log);
    await log.run(warm((ctx) => readManifest({ ctx, head: log.head, replica: log.replica(A) })));
    await log.run(lose(A, /manifests/), warm(maintain));
    assert.equal(log.replica(A).sealedEnd, 3);
    assert.deepEqual([await sendCold(log, "b", 1), await sendCold(log, "c", 2)], [1, 2]);
  },
);

story("a snapshot is restored although a third replica is down", {}, async (log) => {
  await ab(log);
  await log.run(...sealForGood, shrink(C), down(C), loseSnapshot(A));
  assert.equal((await log.run(repair(A))).outcome, "whole");
  await log.run(loseSnapshot(B));
  await remembersAb(log);
});

story("a repair waits for the last snapshot's broker to return", { guards: ["snapshot: wait"] }, async (log) => {
  await ab(log);
  await log.run(...sealForGood, shrink(C), down(C), loseSnapshot(A), loseSnapshot(B));
  assert.equal((await log.run(repair(A))).outcome, "unfinished");
  await log.run(up(C), repair(A));
  await remembersAb(log);
});

story("a replica that missed a deletion does not stand in for the last snapshot", {}, async (log) => {
  await ab(log);
  await log.run(shrink(B), deleteBefore(2), down(C), loseSnapshot(A));
  assert.equal((await log.run(repair(A))).outcome, "unfinished");
  await log.run(up(C), repair(A));
  await remembersAb(log);
});

story(
  "a repair stops waiting for the last snapshot once its replica has fallen behind",
  { config: { "min.insync.replicas": 1 } },
  async (log) => {
    await ab(log);
    await log.run(...sealForGood, ...leaveAAlone, down(B), down(C), loseSnapshot(A), x);
    assert.equal((await log.run(repair(A))).outcome, "whole");
    assert.equal(await sendCold(log, "c", 2), 3);
  },
);

story("producers carry on once every snapshot is lost", {}, async (log) => {
  await ab(log);
  await log.run(...sealForGood, loseSnapshot(A), loseSnapshot(B), loseSnapshot(C));
  assert.equal(await sendCold(log, "c", 2), "REPLICA_NOT_AVAILABLE no");
  await log.run(repair(A));
  assert.equal(await sendCold(log, "c", 2), 2);
});

story("producer state outlives the table, in a process that was running too", {}, async (log) => {
  const process = new Process(log);
  await ab(log);
  await log.run(maintain);
  assert.equal(await process.send("c", sequence(2)), 2);
  log.loseTable();
  await log.run((ctx) => recover(ctx, 0));
  await remembersAb(log);
  assert.equal((await log.run(x)).baseOffset, 2);
  assert.equal(await process.send("c", sequence(2)), 3);
});

story(
  "a recovery that finds format 2 lets every partition take idempotent producers",
  { neighbour: true },
  async (log) => {
    await ab(log);
    await log.run(maintain);
    log.loseTable();
    await log.run((ctx) => recover(ctx, 0));
    assert.equal(await new Process(log).send("a", { ...sequence(0), id: log.neighbour.id }), 0);
  },
);

story(
  "a stored request is told its offset though a producer beside it cannot be judged",
  { guards: ["state: only producers"] },
  async (log) => {
    await new Process(log).send("a", sequence(0));
    await log.run(x, maintain);
    always(log.cluster, /^objects.get/, { kind: "fail", failure: "refused" });
    const cold = new Process(log);
    const answers = await log.answers(cold.begin("b", sequence(1)), cold.begin("x", keyed("x")));
    assert.deepEqual(answers, ["REPLICA_NOT_AVAILABLE no", 1]);
  },
);
