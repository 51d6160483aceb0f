// Failures that Jepsen has found in Kafka and in systems that speak its protocol.
import assert from "node:assert/strict";
import { StoreError } from "../../shared/store-error.ts";
import { always, once } from "../simulator/kernel/pause.ts";
import { pumpControllerStream, pumpSweeps, pumpTasks, reliably } from "../simulator/kernel/pumps.ts";
import {
  A,
  B,
  C,
  down,
  electB,
  fetch,
  leaveAAlone,
  maintain,
  minute,
  reconcile,
  refused,
  send,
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

story(
  "Jepsen Kafka, 2013: a leader on its own acknowledges nothing, and no stale replica takes over",
  {},
  async (log) => {
    await log.run(shrink(C), x, down(B));
    assert.deepEqual(await log.run(refused(y)), { code: "NOT_ENOUGH_REPLICAS", written: "no" });
    assert.equal((await log.run(down(A), refused(u))).code, "LEADER_NOT_AVAILABLE");
    await log.run(up(A), up(B), reconcile);
    await log.reads("x");
  },
);

story("Jepsen Redpanda, #3039: a new leader answers a retry with the first offset", {}, async (log) => {
  await log.run(x);
  void once(log.cluster, at.append, { kind: "kill", sent: true });
  await assert.rejects(log.run(y), StoreError);
  const { baseOffset, duplicate } = await log.run(down(A), z, y);
  assert.deepEqual([log.head.leader, baseOffset, duplicate], [B, 1, true]);
  await log.reads("x", "y", "z");
});

story("Jepsen Redpanda, #3003: a deposed leader does not acknowledge an offset that was cut", {}, async (log) => {
  const followersRecover = always(log.cluster, ({ op, broker }) => op === "put" && (broker === B || broker === C), {
    kind: "fail",
    failure: "throttled",
  });
  const appending = await log.pause(x, at.append);
  const replicating = await appending.resumeUntil(at.headRead);
  followersRecover();
  assert.deepEqual([log.head.hw, log.head.logEnd], [0, 1]);
  assert.equal((await log.run(electB, y)).baseOffset, 0);
  assert.equal((await replicating.resume()).baseOffset, 1);
  await log.reads("y", "x");
});

story("Jepsen Redpanda, KAFKA-13574: a failure says whether the records may yet be read", {}, async (log) => {
  const appending = await log.pause(refused(x), at.append);
  await log.run(...leaveAAlone);
  assert.deepEqual(await appending.resume(), { code: "NOT_ENOUGH_REPLICAS_AFTER_APPEND", written: "maybe" });
  assert.deepEqual(await log.run(refused(y)), { code: "NOT_ENOUGH_REPLICAS", written: "no" });
  await log.run(reconcile);
  await log.reads("x");
});

story("Jepsen Bufstream, zero offsets: a send that fails on a paused table names no offset", {}, async (log) => {
  const appending = await log.pause(refused(x), at.append);
  always(log.cluster, /^table/, { kind: "hang" });
  const [duringAppend, beforeAppend] = [await appending.resume(), await log.run(refused(y))];
  assert.deepEqual(duringAppend, { code: "REQUEST_TIMED_OUT", written: "maybe" });
  assert.deepEqual(beforeAppend, { code: "REQUEST_TIMED_OUT", written: "no" });
});

story(
  "Jepsen Bufstream, stuck clients: stale caches and lost events stall nobody for good",
  { warm: true, tuning: { scrubEveryMs: minute } },
  async (log) => {
    // The warm function that takes y remembers A as the leader.
    await log.run(x);
    await log.cluster.run(log.cluster.invoke("controller", async (ctx) => electB(ctx, log)));
    await log.run(y, u);
    await log.reads("x", "y");
    pumpControllerStream(log.cluster, { ...reliably(250), copies: () => 0 });
    pumpTasks(log.cluster, reliably(250));
    pumpSweeps(log.cluster, reliably(250));
    await log.run(wait(3 * minute));
    assert.deepEqual(log.head.isr, [A, B, C]);
    await log.reads("x", "y", "u");
  },
);

story("Jepsen Bufstream, size limit: every fetch size gives the same records", {}, async (log) => {
  const batch = (values: string) => send([...values].map((value) => [value, value]));
  await log.run(batch("abc"), batch("d"), maintain, batch("ef"), batch("g"), spill, batch("hij"));
  for (const maxBytes of [1, 100, 200, 1_000]) {
    for (const maxRecords of [1, 2, 5, 100]) {
      let [read, offset] = ["", 0];
      while (offset < log.head.hw) {
        const { values, nextOffset } = await log.run(fetch({ offset, maxBytes, maxRecords }));
        assert.ok(nextOffset > offset);
        [read, offset] = [read + values.join(""), nextOffset];
      }
      assert.equal(read, "abcdefghij");
    }
  }
});
