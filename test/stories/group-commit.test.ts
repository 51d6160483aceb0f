import assert from "node:assert/strict";
import { Expressions } from "../../shared/aws/expressions.ts";
import { attribute } from "../../shared/store/table/head-item.ts";
import { always, gate, once } from "../simulator/kernel/pause.ts";
import { keyed, Process, sequence } from "./process.ts";
import { collect, electB, floor, maintain, produce, spill, u, x, y, z } from "./steps.ts";
import { at, story } from "./story.ts";

const isUpload = (call) => call.service === "objects" && call.op === "put";
/** Every step of a process then begins with a read of the head, which a story can hold up. */
const uncached = { headCacheMs: 0 };

story("a judged batch that its retry overtakes is written once", { guards: ["judged: same end"] }, async (log) => {
  const process = new Process(log);
  const answer = process.begin("x", keyed("x"));
  const thaw = await process.freezeAt(at.append);
  await log.run(x);
  thaw();
  assert.deepEqual(await log.answers(answer), [0]);
  await log.reads("x");
});

story(
  "a verdict does not hold for a log that grew back to its length",
  { guards: ["judged: same epoch"] },
  async (log) => {
    const process = new Process(log);
    await log.run(u);
    const answer = process.begin("x", keyed("x"));
    const thaw = await process.freezeAt(at.append);
    await log.run(electB, x);
    thaw();
    assert.deepEqual(await log.answers(answer), [0]);
    await log.reads("x");
  },
);

story("a slice is dropped if one of its batches is no longer new", { guards: ["judged: again"] }, async (log) => {
  const process = new Process(log);
  const answers = [process.begin("a", sequence(0)), process.begin("b", sequence(1))];
  const thaw = await process.freezeAt(isUpload);
  await new Process(log).send("a", sequence(0));
  thaw();
  assert.deepEqual(await log.answers(...answers), [0, 1]);
  await log.reads("a", "b");
});

story("a request and its retry in one process are written once", { guards: ["judged: token ahead"] }, async (log) => {
  const process = new Process(log);
  assert.deepEqual(await log.answers(process.begin("x", keyed("x")), process.begin("x", keyed("x"))), [0, 0]);
  await log.reads("x");
});

story("a duplicate is not answered before the original commits", { guards: ["duplicate waits"] }, async (log) => {
  await log.run(u);
  assert.equal(await new Process(log).send("u", keyed("u")), 0);
  assert.equal(log.head.hw, 1);
});

story("a cached head causes no sequence error and no offset mismatch", { guards: ["fresh head"] }, async (log) => {
  const [first, second] = [new Process(log), new Process(log)];
  await first.send("a", sequence(0));
  await second.send("b", sequence(1));
  assert.equal(await first.send("c", sequence(2)), 2);
  assert.equal(await second.send("d", { expectedOffset: 3 }), 3);
});

story(
  "a batch with no claim is written once though its append's reply is lost",
  { guards: ["unknown: object id"] },
  async (log) => {
    once(log.cluster, at.append, { kind: "loseReply" });
    assert.equal(await new Process(log).send("a"), 0);
    await log.reads("a");
  },
);

story("an append that lands after it was sent again is written once", {}, async (log) => {
  const { until, open } = gate();
  once(log.cluster, at.append, { kind: "landLate", until });
  assert.equal(await new Process(log).send("a"), 0);
  open();
  await log.reads("a");
});

story("a process says maybe while its append may still land", { guards: ["unknown: maybe"] }, async (log) => {
  const { until, open } = gate();
  always(log.cluster, at.append, { kind: "landLate", until });
  assert.equal(await new Process(log).send("a"), "STORAGE_ERROR maybe");
  open();
  await log.reads("a");
});

story("an append whose page is gone stays unknown", { guards: ["unknown: page gone"] }, async (log) => {
  const process = new Process(log);
  const answer = process.begin("a");
  await log.cluster.run(once(log.cluster, at.append, { kind: "loseReply" }));
  const thaw = await process.freezeAt(at.headRead);
  await log.run(spill, maintain, floor, collect);
  thaw();
  assert.deepEqual(await log.answers(answer), ["REQUEST_TIMED_OUT maybe"]);
  await log.reads("a");
});

story(
  "batches that are truncated while they wait are written again, in order",
  { guards: ["truncated batches"] },
  async (log) => {
    const process = new Process(log);
    await log.run(u);
    const answers = [process.begin("a", sequence(0)), process.begin("b", sequence(1))];
    const thaw = await process.freezeAt(() => log.head.logEnd === 3);
    await log.run(electB, x, y, z);
    answers.push(process.begin("c", sequence(2)));
    thaw();
    assert.deepEqual(await log.answers(...answers), [3, 4, 5]);
    await log.reads("x", "y", "z", "a", "b", "c");
  },
);

/** Holds up the read of the head between an upload and its append. */
async function stallAfterUpload({ cluster }, stallMs) {
  await cluster.run(once(cluster, isUpload, { kind: "delay", until: Promise.resolve() }));
  once(cluster, at.headRead, { kind: "delayReply", until: cluster.sleep(stallMs) });
}

story(
  "a slice is not appended once its batch was told written: no",
  { guards: ["slice: not after no"], tuning: uncached },
  async (log) => {
    const answer = new Process(log).begin("a", { timeoutMs: 100 });
    await stallAfterUpload(log, 200);
    assert.deepEqual(await log.answers(answer), ["REQUEST_TIMED_OUT no"]);
    await log.cluster.runFor(1_000);
    await log.reads();
  },
);

story(
  "a batch that times out in a shared slice is told maybe",
  { guards: ["slice: shared maybe"], tuning: uncached },
  async (log) => {
    const process = new Process(log);
    const answers = [process.begin("a", { timeoutMs: 100 }), process.begin("b")];
    await stallAfterUpload(log, 200);
    assert.deepEqual(await log.answers(...answers), ["REQUEST_TIMED_OUT maybe", 1]);
  },
);

story(
  "a batch that fails takes the later ones of its lane with it",
  { guards: ["lane: fails together"] },
  async (log) => {
    const [process, lane] = [new Process(log), {}];
    once(log.cluster, at.headRead, { kind: "delay", until: log.cluster.sleep(200) });
    const answers = [process.begin("a", { lane, timeoutMs: 100 }), process.begin("b", { lane }), process.begin("c")];
    assert.deepEqual(await log.answers(...answers), ["REQUEST_TIMED_OUT no", "REQUEST_TIMED_OUT no", 0]);
    await log.reads("c");
  },
);

story(
  "a batch that failed with its lane does not land with another's slice",
  { guards: ["lane: shared slice"], tuning: uncached },
  async (log) => {
    const { cluster } = log;
    const [process, lane] = [new Process(log), {}];
    once(cluster, isUpload, { kind: "delay", until: cluster.sleep(120) });
    const first = process.begin("a", { lane, timeoutMs: 200 });
    await cluster.runFor(10);
    const later = [process.begin("b", { lane }), process.begin("c")];
    await cluster.runFor(100);
    once(cluster, at.headRead, { kind: "delayReply", until: cluster.sleep(200) });
    assert.deepEqual(await log.answers(first, ...later), ["REQUEST_TIMED_OUT no", "REQUEST_TIMED_OUT maybe", 0]);
    await log.reads("c");
  },
);

story(
  "a batch waits behind one of its lane that is undecided",
  { guards: ["lane: held"], tuning: uncached },
  async (log) => {
    const { cluster } = log;
    const [process, lane] = [new Process(log), {}];
    once(cluster, isUpload, { kind: "delay", until: cluster.sleep(120) });
    const first = process.begin("x", { ...keyed("x"), timeoutMs: 200 });
    await cluster.runFor(10);
    const later = [process.begin("x", { ...keyed("x"), lane }), process.begin("b", { lane })];
    await cluster.runFor(100);
    once(cluster, at.headRead, { kind: "delayReply", until: cluster.sleep(200) });
    assert.deepEqual(await log.answers(first, ...later), ["REQUEST_TIMED_OUT no", 0, 1]);
  },
);

story("a full buffer refuses a producer's batch, and its next one does not pass as the first", {}, async (log) => {
  const process = new Process(log, { bufferBytesMax: 1 });
  assert.deepEqual(await log.answers(process.begin("a"), process.begin("b", sequence(0))), [0, "THROTTLED no"]);
  assert.equal(await process.send("c", sequence(1)), "THROTTLED no");
  assert.equal(await process.send("b", sequence(0)), 1);
});

story("a function's append sees the tokens of a grouped entry", { guards: ["append: grouped tokens"] }, async (log) => {
  const process = new Process(log);
  const paused = await log.pause(x, at.append);
  await log.answers(process.begin("y", keyed("y")), process.begin("x", keyed("x")));
  assert.equal(log.head.tail.length, 1);
  assert.equal((await paused.resume()).baseOffset, 1);
  await log.reads("y", "x");
});

story("each token of a grouped entry is found after the spill", { guards: ["spill: every token"] }, async (log) => {
  const process = new Process(log);
  await log.answers(process.begin("y", keyed("y")), process.begin("x", keyed("x")));
  assert.equal((await log.run(spill, x)).baseOffset, 1);
  await log.reads("y", "x");
});

story("the spill of 800 tokens fits DynamoDB's 4 KB of expression, as a list of them would not", {}, async (log) => {
  const lengthOf = (edits) => new Expressions().update(edits).length;
  const lengths = [];
  log.cluster.callObservers.push(({ edits }) => edits && lengths.push(lengthOf(edits)));
  const process = new Process(log);
  const values = Array.from({ length: 800 }, (_, index) => `v${index}`);
  await log.answers(...values.map((value) => process.begin(value, keyed(value))));
  await log.cluster.runFor(1_000);

  assert.deepEqual([log.truth.entries.length, log.head.tailStart], [1, 800]);
  assert.ok(Math.max(...lengths) < 4_096);
  assert.ok(lengthOf([{ edit: "dropFirst", path: attribute.tokens, count: values.length }]) > 4_096);
  assert.equal((await log.run(produce("v799"))).baseOffset, 799);
});

story("a request whose timeout is shorter than the commit window times out unwritten", {}, async (log) => {
  const process = new Process(log, { windowMs: 1_000 });
  assert.equal(await process.send("a"), 0);
  assert.equal(await process.send("b", { timeoutMs: 500 }), "REQUEST_TIMED_OUT no");
  assert.equal(await process.send("c"), 1);
  await log.reads("a", "c");
});
