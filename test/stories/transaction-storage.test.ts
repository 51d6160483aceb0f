import assert from "node:assert/strict";
import { runTask } from "../../engine/controller/tasks.ts";
import { withGroupCommit } from "../../engine/leader/group-commit/group-commit.ts";
import { openTransactionsOf } from "../../engine/leader/heal.ts";
import { recover } from "../../engine/recovery/recover.ts";
import { maintainNow } from "../../engine/segments/maintenance.ts";
import { healingMarker } from "../../shared/protocol/judge.ts";
import { markerRequest, notWritten } from "../../shared/protocol/produce.ts";
import { always, once } from "../simulator/kernel/pause.ts";
import {
  A,
  B,
  C,
  electUncleanAmong,
  fetch,
  lose,
  maintain,
  minute,
  moveTo,
  produce,
  put,
  refused,
  repair,
  retire,
  type Step,
  shrink,
  wait,
  wipe,
  x,
  y,
  z,
} from "./steps.ts";
import { at, story } from "./story.ts";
import { check, itemRead, Producer, reports, visit, whole } from "./transactional.ts";

/** C misses a record, and so the marker after it. Then it is elected. */
const losingMarker = (...ending: Step<unknown>[]) => [shrink(C), z, ...ending, electUncleanAmong(C)] as const;

story(
  "a batch does not join an earlier transaction that has lost its marker",
  { guards: ["transaction: later batch", "heal: before a batch"], config: { "min.insync.replicas": 1 } },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.send("aborted"), ...losingMarker(p.abort), p.send("b"), p.commit);
    await log.reads("b");
  },
);

story(
  "a marker does not end an earlier transaction that has lost its own",
  { guards: ["heal: before a marker"], config: { "min.insync.replicas": 1 } },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.send("aborted"), ...losingMarker(p.abort), p.add(), p.commit, x);
    await log.reads("x");
  },
);

story(
  "a maintenance run gives a committed transaction its lost marker again",
  { guards: ["heal: maintenance", "heal: outcome", "truncate: stale"], config: { "min.insync.replicas": 1 } },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.send("a"), ...losingMarker(p.commit, whole("key", "later")));
    await log.reads();
    await log.run(visit);
    await log.reads("a");
  },
);

story(
  "a marker that is lost while its transaction waits for another partition is replaced",
  { guards: ["heal: while ending"], config: { "min.insync.replicas": 1 }, neighbour: true },
  async (log) => {
    const p = await Producer.init(log);

    const { id } = log.neighbour;
    await log.run(p.send("a"), p.add(id));
    always(log.cluster, (call) => at.append(call) && call.key.includes(id.topicId), {
      kind: "fail",
      failure: "refused",
    });
    await log.run(...losingMarker(p.commit), visit);
    await log.reads("a");
  },
);

story(
  "a commit that the item no longer tells is lost with its marker, and events say so",
  { guards: ["heal: event", "election: torn event"], config: { "min.insync.replicas": 1 } },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.send("a"), ...losingMarker(p.commit));
    assert.match((await log.run(reports)).join(), /cuts committed records from offset 1/);
    await log.run(p.open, p.abort);
    // The healer dies with its marker on its way.
    void once(log.cluster, at.append, { kind: "kill", sent: true });
    await assert.rejects(log.run(check), /died/);
    await log.run(wait(100), x);
    await log.reads("x");
    assert.match((await log.run(reports)).join(), /at offset 0 has lost its marker.* torn/);
  },
);

story(
  "a transaction that ends during a check is not reported as torn",
  { guards: ["heal: still open"] },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.send("a"));
    await log.race(check, itemRead, [p.commit]);
    assert.deepEqual(await log.run(reports), []);
  },
);

story(
  "a stalled healer does not abort the producer's next transaction",
  { guards: ["heal: same serial"], config: { "min.insync.replicas": 1 } },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.send("aborted"), ...losingMarker(p.abort));
    await log.race(check, at.append, [p.send("b")]);
    await log.run(p.commit);
    await log.reads("b");
  },
);

story(
  "two healers in one process write one marker, and both are answered",
  { guards: ["heal: one at a time"], config: { "min.insync.replicas": 1 } },
  async (log) => {
    const p = await Producer.init(log);
    const healTwice: Step<unknown> = async (ctx, { id }) => {
      const [lost] = (await openTransactionsOf(ctx, id)).open;
      const request = markerRequest(id, { ...healingMarker(lost, undefined), heals: true }, 200);
      const outcomes = await withGroupCommit(ctx, (both) => Promise.all([both.append(request), both.append(request)]));
      return outcomes.map((outcome) => (outcome.kind === "written" ? outcome.baseOffset : outcome.error.code));
    };

    await log.run(p.send("aborted"), ...losingMarker(p.abort));
    assert.deepEqual(await log.run(healTwice), [1, notWritten]);
    await log.run(p.send("b"), p.commit);
    await log.reads("b");
  },
);

story(
  "a transaction that stays open over several seals is still aborted, on every replica and after a merge",
  { guards: ["seal: open transactions", "txnindex: carried"], tuning: { mergeFanIn: 2 } },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.send("aborted"), maintain, x, maintain, p.abort, maintain);
    for (const value of ["b", "c", "d", "e"]) await log.run(produce(value), maintain);
    await log.reads("x", "b", "c", "d", "e");
  },
);

story(
  "a lost transaction index is found, and built again",
  { guards: ["txnindex: verified", "txnindex: repair"] },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.send("aborted"), p.abort, x, maintain, lose(B, /txnindex$/), repair(B));
    assert.ok(log.checker.replicas.isIntact(log.truth, B));
    await log.reads("x");
  },
);

story(
  "a record that is open or aborted replaces no other",
  {
    guards: ["compaction: below open", "compaction: aborted keys"],
    config: { "cleanup.policy": "compact", "delete.retention.ms": 1_000 },
  },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(put("k", "old"), p.send("aborted", { key: "k" }), maintain, p.abort, maintain);
    await log.reads("old");
  },
);

story(
  "aborted records go before their marker does",
  { guards: ["compaction: drops aborted"], config: { "cleanup.policy": "compact", "delete.retention.ms": 1_000 } },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.send("aborted"), p.abort, x, maintain, wait(minute), maintain);
    assert.equal((await log.run(fetch({ unfiltered: true }))).batches.length, 1);
    await log.reads("x");
  },
);

story(
  "a marker replaces no record that has the same key",
  { guards: ["compaction: marker keys"], config: { "cleanup.policy": "compact", "delete.retention.ms": 1_000 } },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(put("\0\0\0\x01", "kept"), p.send("a"), p.commit, maintain);
    await log.reads("kept", "a");
  },
);

story(
  "a Kafka client is not told of an abort whose marker the next replica may have purged",
  { guards: ["fetch: aborted list"], config: { "cleanup.policy": "compact", "delete.retention.ms": 1_000 } },
  async (log) => {
    const p = await Producer.init(log);

    await log.run(p.send("aborted"), p.abort, p.send("b"), p.commit);
    assert.equal((await log.run(fetch({ unfiltered: true }))).aborted.length, 1);
    assert.deepEqual((await log.run(maintain, fetch({ unfiltered: true }))).aborted, []);
  },
);

story(
  "a recovery from a lost table keeps aborted records hidden, and committed ones whole",
  { guards: ["recovery: open transactions"], neighbour: true },
  async (log) => {
    const p = await Producer.init(log);

    const [q, { id }] = [await Producer.init(log, "q"), log.neighbour];
    const sealBoth: Step<unknown> = async (ctx) => {
      for (const each of [log.truth, log.neighbour]) await maintainNow(ctx, log.checker.topicOf(each), 0, minute);
    };
    await log.run(p.send("aborted"), p.send("aborted", { id }), sealBoth, p.abort);
    await log.run(p.send("a"), q.send("open"), p.send("b", { id }), p.commit, x, sealBoth);
    log.loseTable();
    await log.run((ctx) => recover(ctx, 0));
    assert.ok((await log.run(fetch())).values.every((value) => value === "a"));
    await log.run(visit, (ctx) => runTask(ctx, { kind: "visit", partition: id }));
    await log.reads("a", "x");
    assert.deepEqual((await log.run(fetch({ id }))).values, ["b"]);
    assert.match(
      (await log.run(reports)).join(),
      /at offset 3 has lost its marker.*a recovery ends the log at offset 6/,
    );
    await log.run(refused(q.commit));
  },
);

story(
  "a wiped replica whose log begins with a marker is reset like any other",
  { guards: ["reset: past markers"], config: { "unclean.leader.election.enable": true } },
  async (log) => {
    const p = await Producer.init(log);
    await log.run(moveTo(A), retire, p.add(), p.abort, x, wipe(A), repair(A), y, check);
    await log.reads("y");
  },
);
