import assert from "node:assert/strict";
import { deleteTopic } from "../../engine/admin/topics.ts";
import { sweep } from "../../engine/controller/sweep.ts";
import { produceMany } from "../../engine/leader/produce-many.ts";
import { recover } from "../../engine/recovery/recover.ts";
import { collectPacksIfDue } from "../../engine/segments/collect-packs.ts";
import { packsFolder } from "../../shared/store/objects/object-keys.ts";
import { upgradeFormat } from "../../shared/store/table/cluster-format.ts";
import { StoreError } from "../../shared/store-error.ts";
import { Deadline } from "../../shared/waiting.ts";
import { answerOf, requestFor } from "./process.ts";
import {
  A,
  B,
  C,
  catchUp,
  endMove,
  fetch,
  floorAhead,
  maintain,
  minute,
  moveTo,
  reconcile,
  repair,
  seal,
  shrink,
  u,
  wait,
} from "./steps.ts";
import { at, story } from "./story.ts";

const neighbour = true;

/** One function's request, which puts `value` in the neighbouring topic and in this one. */
const both =
  (value, terms = {}) =>
  async (ctx, log) => {
    const requests = [log.neighbour.id, log.id].map((id) => requestFor(ctx, log, value, { ...terms, id }));
    return (await produceMany(ctx, requests)).map(answerOf);
  };

const sealNeighbour = (ctx, log) => maintain(ctx, { topic: log.checker.topicOf(log.neighbour) });
const collectPacks = (ctx) => collectPacksIfDue(ctx, new Deadline(ctx.clock, minute));
const collectLater = [wait(16 * minute), collectPacks];
const emptyLater = [wait(7 * 60 * minute), collectPacks];

const packsOn = (log, broker) => [...log.cluster.objectsOf(broker).keys()].filter((key) => key.startsWith(packsFolder));
const packCounts = (log) => [A, B, C].map((broker) => packsOn(log, broker).length);

story(
  "a slice whose pack was collected does not enter the log",
  { guards: ["pack: floors first"], neighbour },
  async (log) => {
    assert.deepEqual(await log.race(both("a"), at.append, collectLater), [0, 0]);
    await log.reads("a");
  },
);

story(
  "a pack stays while one of its partitions needs it",
  { guards: ["pack: every slice"], neighbour },
  async (log) => {
    await log.run(both("a"), sealNeighbour, ...collectLater);
    assert.deepEqual(packCounts(log), [1, 1, 1]);
    await log.run(maintain, ...collectLater);
    assert.deepEqual(packCounts(log), [0, 0, 0]);
    await log.reads("a");
  },
);

story(
  "a pack goes only from the brokers that have sealed it",
  { guards: ["pack: own sealed end"], neighbour },
  async (log) => {
    await log.run(both("a"), sealNeighbour, seal(A), ...collectLater);
    assert.deepEqual(packCounts(log), [0, 1, 1]);
  },
);

story("a pack that is stored but not yet recorded is kept", { guards: ["pack: to logEnd"], neighbour }, async (log) => {
  await log.run(u, both("a", { acks: 1 }), sealNeighbour);
  assert.equal(log.replica(B).end, 0);
  await log.run(...collectLater);
  assert.deepEqual(packCounts(log), [1, 1, 1]);
  await log.run(catchUp(B), catchUp(C));
  await log.reads("u", "a");
});

story(
  "a pack's id is above the floor of each of its partitions",
  { guards: ["pack: id above floors"], neighbour },
  async (log) => {
    await log.run(floorAhead(minute), both("a"));
    assert.notEqual(log.head.tail[0].position, null);
  },
);

story(
  "a broker outside a partition's ISR gets no pack with its bytes",
  { guards: ["pack: same brokers"], neighbour },
  async (log) => {
    await log.run(shrink(C), both("a"));
    assert.deepEqual(packsOn(log, C), []);
    await log.reads("a");
  },
);

story(
  "a stuck partition does not keep its neighbour's bytes",
  { guards: ["pack: emptied first"], neighbour },
  async (log) => {
    await log.run(both("a"), (ctx) => deleteTopic(ctx, log.neighbour.id.topic), ...emptyLater);
    assert.deepEqual(packCounts(log), [0, 0, 0]);
    await log.reads("a");
  },
);

story("a pack that cannot be emptied is kept, and counted in a metric", { neighbour }, async (log) => {
  await log.run(both("a"), ...collectLater);
  assert.equal(log.cluster.metrics.get("OverduePacks"), undefined);
  const withoutWrites = (ctx) => {
    const broker = ctx.brokers.get(A);
    const put = () => Promise.reject(new StoreError("unknown", "the bucket takes no writes"));
    const objects = new Proxy(broker.objects, {
      get: (store, name) => (name === "put" ? put : store[name].bind(store)),
    });
    return collectPacks({ ...ctx, brokers: new Map([...ctx.brokers, [A, { ...broker, objects }]]) });
  };
  await log.run(wait(7 * 60 * minute), withoutWrites);
  assert.deepEqual([packCounts(log), log.cluster.metrics.get("OverduePacks")], [[1, 0, 0], 1]);
  await log.reads("a");
});

story("a slice moves away and back with its replica, and its neighbour's stays", { neighbour }, async (log) => {
  await log.run(both("a"), moveTo(B, C), reconcile, endMove, ...collectLater);
  assert.deepEqual(
    [log.head.isr, packCounts(log)],
    [
      [B, C],
      [1, 1, 1],
    ],
  );
  await log.run(sealNeighbour, ...collectLater);
  assert.deepEqual(packCounts(log), [0, 1, 1]);
  await log.run(moveTo(A), reconcile, endMove, ...collectLater);
  assert.deepEqual([log.head.isr, packCounts(log)], [[A], [0, 0, 0]]);
  await log.reads("a");
});

story(
  "a read that the emptying of its pack overtakes finds the replica's own object",
  { guards: ["pack: read order"], neighbour },
  async (log) => {
    await log.run(both("a"));
    assert.deepEqual((await log.race(fetch({ replica: A }), /objects.get 1:packs/, emptyLater)).values, ["a"]);
    assert.deepEqual([packCounts(log), log.replica(A).damaged], [[0, 0, 0], false]);
  },
);

story("a corrupt slice is repaired beside its pack, and stays so when that is emptied", { neighbour }, async (log) => {
  await log.run(both("a"));
  log.cluster.corrupt(A, packsOn(log, A)[0]);
  assert.equal(log.checker.replicas.isIntact(log.truth, A), false);
  assert.equal((await log.run(repair(A))).outcome, "whole");
  await log.reads("a");
  await log.run(...emptyLater);
  await log.reads("a");
});

story(
  "a pack whose header is corrupt is collected by another broker's",
  { guards: ["pack: another header"], neighbour },
  async (log) => {
    await log.run(both("a"), sealNeighbour, maintain);
    log.cluster.corrupt(A, packsOn(log, A)[0], 20);
    await log.run(...collectLater);
    assert.deepEqual(packCounts(log), [0, 0, 0]);
  },
);

story("packs that a recovery could not place are kept", { guards: ["pack: held"], neighbour }, async (log) => {
  await log.run(sweep, both("a"));
  log.loseTable();
  await log.run((ctx) => recover(ctx, 0), upgradeFormat, ...collectLater);
  assert.deepEqual(packCounts(log), [1, 1, 1]);
});

story(
  "a function writes no pack until the log allows format 2",
  { guards: ["format 1: no packs"], neighbour, format: 1 },
  async (log) => {
    await log.run(both("a"));
    assert.deepEqual(packCounts(log), [0, 0, 0]);
    await log.run(upgradeFormat, both("b"));
    assert.deepEqual(packCounts(log), [1, 1, 1]);
    await log.reads("a", "b");
  },
);
