import assert from "node:assert/strict";
import { listPartitions } from "../../engine/admin/describe.ts";
import { runTask } from "../../engine/controller/tasks.ts";
import { requestLeaderCheck } from "../../engine/leader/leader-check.ts";
import { listEvents } from "../../shared/store/table/history.ts";
import { always } from "../simulator/kernel/pause.ts";
import { pumpTasks, reliably } from "../simulator/kernel/pumps.ts";
import { Process } from "./process.ts";
import {
  A,
  B,
  C,
  deleteBefore,
  down,
  electB,
  expand,
  fetch,
  loseEntry,
  minute,
  produce,
  reconcile,
  refused,
  shrink,
  spill,
  up,
  wait,
  wipe,
  x,
  y,
} from "./steps.ts";
import { at, story } from "./story.ts";

const threeDays = 3 * 24 * 60 * minute;
const sweep = (ctx) => runTask(ctx, { kind: "sweep" });
const maintenanceRun = (ctx, { id }) => runTask(ctx, { kind: "visit", partition: id });
const events = async (ctx, { id }) => (await listEvents(ctx, id, { limit: 100 })).events;
const damagedPartitions = async (ctx) => (await listPartitions(ctx, { health: "damaged" }, { limit: 9 })).partitions;

story(
  "a key is new again after the window, though it is still in the tail",
  { guards: ["token expires in the tail"] },
  async (log) => {
    const again = await log.run(x, wait(threeDays), x);
    assert.deepEqual([again.baseOffset, again.duplicate], [1, false]);
    await log.reads("x", "x");
  },
);

story("a stalled spill of an expired key does not hide its new use", { guards: ["item offset"] }, async (log) => {
  await log.run(x, wait(threeDays));
  await log.race(spill, at.tokenWrite, [x, spill]);
  await log.run(x);
  await log.reads("x", "x");
});

for (const timeoutMs of [500, 9_000]) {
  story(
    `a hung leader is replaced in the lag time when requests wait ${timeoutMs} ms`,
    { guards: ["leader check"] },
    async (log) => {
      const { cluster } = log;
      pumpTasks(cluster, reliably(50));
      always(cluster, (call) => call.broker === A, { kind: "hang" });
      const hungAt = cluster.now;
      assert.equal((await log.run(refused(produce("x", { timeoutMs })))).code, "REQUEST_TIMED_OUT");
      await cluster.runFor(hungAt + 10_500 - cluster.now);
      assert.equal(log.head.leader, B);
    },
  );
}

story("a hung follower leaves the ISR in about the lag time, though no request waits that long", {}, async (log) => {
  const { cluster } = log;
  pumpTasks(cluster, reliably(50));
  always(cluster, (call) => call.broker === C, { kind: "hang" });
  assert.equal((await log.run(refused(produce("x", { timeoutMs: 500 })))).code, "REQUEST_TIMED_OUT");
  await cluster.runFor(10_500);
  assert.deepEqual([log.head.leader, log.head.isr], [A, [A, B]]);
  await log.run(y);
});

story("a process with an old head does not wait for a hung leader that has been replaced", {}, async (log) => {
  const process = new Process(log);
  assert.equal(await process.send("a"), 0);
  await log.run(electB, wait(5_000));
  always(log.cluster, (call) => call.broker === A, { kind: "hang" });
  assert.equal(await process.send("b", { timeoutMs: 500 }), 1);
  await log.reads("a", "b");
});

story("stalled producers start one check of the leader between them", {}, async (log) => {
  const tasks = [];
  log.cluster.onTask = (task) => tasks.push(task.kind);
  always(log.cluster, (call) => call.broker === A, { kind: "hang" });
  for (const value of "abc") await log.run(refused(produce(value, { timeoutMs: 500 })));
  assert.deepEqual(tasks, ["checkLeader"]);
});

story("a check that a fast clock started puts the next one off by no more than that clock's lead", {}, async (log) => {
  const tasks = [];
  log.cluster.onTask = (task) => tasks.push(task.kind);
  const check = (leadMs) => (ctx) =>
    requestLeaderCheck({ ...ctx, clock: { ...ctx.clock, now: () => ctx.clock.now() + leadMs } }, log.head, 0);
  await log.run(check(5_000), wait(14_000), check(0));
  assert.equal(tasks.length, 1);
  await log.run(wait(1_000), check(0));
  assert.equal(tasks.length, 2);
});

const sicknesses = {
  "lacks file descriptors or credentials": { kind: "fail", failure: "local" },
  "resolves no host name": { kind: "fail", failure: "unreachable" },
  "gets no answer from any store": { kind: "hang" },
};

for (const [sickness, fate] of Object.entries(sicknesses)) {
  story(`a function that ${sickness} changes no membership`, { guards: ["elect: another store"] }, async (log) => {
    await log.run(x);
    const { version } = log.head;
    pumpTasks(log.cluster, reliably(50));
    const cure = always(log.cluster, (call) => call.service === "objects", fate);
    assert.equal((await log.run(refused(y))).written, "no");
    await log.run(sweep, wait(minute));
    assert.equal(log.head.version, version);
    assert.equal(log.cluster.metrics.get("SweepsCompleted"), undefined);
    cure();
    await log.run(y);
    await log.reads("x", "y");
  });
}

story(
  "a function that has a socket to only one store does not blame the others",
  { guards: ["elect: own fault"] },
  async (log) => {
    always(log.cluster, (call) => call.broker === A || call.broker === B, { kind: "fail", failure: "local" });
    await log.run(refused(x), sweep);
    assert.deepEqual([log.head.leader, log.head.isr], [A, [A, B, C]]);
  },
);

story("a leader that nobody can reach is replaced", {}, async (log) => {
  pumpTasks(log.cluster, reliably(50));
  always(log.cluster, (call) => call.broker === A, { kind: "fail", failure: "unreachable" });
  assert.equal((await log.run(x)).leaderEpoch, 1);
});

story(
  "two brokers that leave in one election each get their own reason",
  { config: { "min.insync.replicas": 1 } },
  async (log) => {
    const found = await log.run(down(A), down(B), x, events);
    const reasons = found
      .filter(({ type }) => type === "shrink")
      .map(({ broker, reason }) => [broker, reason.slice(0, 8)]);
    assert.deepEqual(reasons.sort(), [
      [A, "broker 1"],
      [B, "broker 2"],
    ]);
  },
);

story("lost records show in the partition's state and the alarm's metric, until they are deleted", {}, async (log) => {
  await log.run(x, wipe(A), wipe(B), wipe(C), refused(fetch()), maintenanceRun, sweep);
  const [state] = await log.run(damagedPartitions);
  assert.deepEqual(
    state.replicas.map(({ damaged }) => damaged),
    [true, true, true],
  );
  assert.equal(log.cluster.metrics.get("UnreadableReplicas"), 3);
  assert.deepEqual(await log.run(deleteBefore(1), maintenanceRun, damagedPartitions), []);
  assert.deepEqual(
    log.head.replicas.filter(({ damaged }) => damaged),
    [],
  );
});

story(
  "a replica that comes back wiped rejoins only once it is repaired",
  { guards: ["expand: intact"] },
  async (log) => {
    await log.run(x, down(C), shrink(C), wipe(C), up(C), reconcile);
    assert.deepEqual(log.head.isr, [A, B]);
    await log.run(maintenanceRun);
    assert.deepEqual(log.head.isr, [A, B, C]);
    await log.reads("x");
  },
);

story(
  "a replica whose damage is found while it is joining stays out",
  { guards: ["expand: undamaged"] },
  async (log) => {
    await log.run(x, y, shrink(C), loseEntry(C, 1));
    await log.race(expand(C), at.headWrite, [refused(fetch({ replica: C, offset: 1 }))]);
    assert.deepEqual(log.head.isr, [A, B]);
  },
);
