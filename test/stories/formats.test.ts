import assert from "node:assert/strict";
import { equals, set } from "../../shared/ports/table.ts";
import { formats } from "../../shared/store/format.ts";
import { upgradeFormat } from "../../shared/store/table/cluster-format.ts";
import { attribute } from "../../shared/store/table/head-item.ts";
import { headKey, transition } from "../../shared/store/table/heads.ts";
import { keyed, Process, sequence } from "./process.ts";
import { refused, u, x } from "./steps.ts";
import { at, story } from "./story.ts";

story(
  "an append does not touch a head that a later release has taken over",
  { guards: ["append: format"] },
  async (log) => {
    const { table } = log.cluster;
    const paused = await log.pause(refused(x), at.append);
    // The checker cannot read such a head either.
    log.truth.deleted = true;
    table.update(headKey(log.id), [set("f", formats.head + 1)]);
    assert.equal((await paused.resume()).code, "STORAGE_ERROR");
    assert.equal(table.get(headKey(log.id)).z, 0);
  },
);

story(
  "a process writes only what format 1 has until the log is upgraded",
  { guards: ["format 1: one by one"], format: 1 },
  async (log) => {
    const process = new Process(log);
    assert.deepEqual(
      await log.answers(process.begin("a", { lane: process }), process.begin("b", { lane: process })),
      [0, 1],
    );
    assert.equal(await process.send("c", sequence(0)), "STORAGE_ERROR no");
    assert.deepEqual([log.head.format, log.head.tail.length], [1, 2]);
    await log.run(upgradeFormat);
    await log.cluster.runFor(log.cluster.tuning.topicCacheMs);
    assert.equal(await process.send("c", sequence(0)), 2);
    await log.reads("a", "b", "c");
  },
);

story(
  "the upgrade fences an append that knows nothing of grouped entries",
  { guards: ["upgrade: fence"], format: 1 },
  async (log) => {
    const { leaderEpoch } = log.head;
    const { call } = await log.pause(x, at.append);
    await log.run(upgradeFormat);
    const process = new Process(log);
    await log.answers(process.begin("y", keyed("y")), process.begin("x", keyed("x")));
    // Of an older release's conditions, only this one could tell.
    const late = log.cluster.table.update(headKey(log.id), call.edits, equals(attribute.leaderEpoch, leaderEpoch));
    assert.equal(late.applied, false);
    await log.reads("y", "x");
  },
);

const bugs = {
  "records were committed without enough in-sync replicas": (head) => ({ ...head, hw: head.logEnd }),
  "the leader is not in the ISR": (head) => ({ ...head, isr: head.isr.slice(1) }),
  "the log was truncated without an election": (head) => ({ ...head, logEnd: 1, tail: head.tail.slice(0, 1) }),
};

for (const [detail, bug] of Object.entries(bugs)) {
  story(`a head in which ${detail} is never stored`, {}, async (log) => {
    await log.run(x, u);
    const before = log.head;
    const error = await log.run((ctx) => transition(ctx, before, bug).catch((thrown) => thrown));
    assert.match(error.message, new RegExp(detail));
    assert.equal(log.head, before);
  });
}
