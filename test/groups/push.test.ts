import { kafkaConsumer } from "@aws-lambda-powertools/kafka";
import { KafkaMskEventSchema } from "@aws-lambda-powertools/parser/schemas/kafka";
import { describe, expect, test } from "vitest";
import { deleteRecords } from "../../engine/admin/operations.ts";
import { announce } from "../../engine/groups/admin.ts";
import { resolveConsumer } from "../../shared/protocol/groups/consumer.ts";
import { partitionOf } from "../../shared/protocol/topic.ts";
import { always, gate, once } from "../simulator/kernel/pause.ts";
import { reliably } from "../simulator/kernel/pumps.ts";
import { pushRig } from "./push-rig.ts";
import { isCursorWrite, range, stage } from "./stage.ts";
import { commitAndLose } from "./truncation.ts";

/** A consumer of `t` that has been swept once. `react` sees each batch's offsets, and throws to refuse them. */
async function pushing({ consumer = {}, react = (_offsets) => {}, ...options } = {}) {
  const world = await stage(options);
  const calls = [];
  const rig = pushRig(world.cluster, reliably(10), { group: "g", topics: ["t"], ...consumer }, async (event, text) => {
    const [records] = Object.values(event.records);
    const call = { event, text, partition: records[0].partition, offsets: records.map(({ offset }) => offset) };
    calls.push(Object.assign(call, { startedAt: world.cluster.now }));
    await react(call.offsets, world.cluster);
    call.endedAt = world.cluster.now;
  });
  const sweep = (thenMs = 1_000) => {
    rig.start({ kind: "sweep" });
    return world.cluster.runFor(thenMs);
  };
  const handled = (partition = 0) =>
    calls.filter((call) => call.endedAt && call.partition === partition).flatMap(({ offsets }) => offsets);
  const state = async () => (await world.describe()).offsets[0];
  return { ...world, rig, calls, sweep, handled, state };
}

const refusing = (poison: number) => (offsets) => {
  if (offsets.includes(poison)) throw new Error("bad record");
};

const textOf = (bytes) => Buffer.from(bytes).toString();

describe("delivery", () => {
  test("a topic named head holds up no delivery", async () => {
    const { cluster, rig, append, handled } = await pushing();
    rig.pumpChanges();
    cluster.table.put({ pk: "topics", sk: "head", f: 1, topic: { name: "head", partitionCount: 0 } });
    await append(range(3));
    await cluster.runFor(1_000);
    expect(handled()).toEqual([0, 1, 2]);
  });

  test("the stream alone delivers, in order, one call at a time in each partition and partitions in parallel", async () => {
    const { cluster, rig, append, calls, handled } = await pushing({ partitions: 2, react: (_, c) => c.sleep(300) });
    rig.pumpChanges();
    for (const round of range(20)) await append(range(10), round % 2);
    await cluster.runFor(5_000);
    expect([handled(0), handled(1)]).toEqual([range(100), range(100)]);
    const overlaps = (a, b) => a !== b && a.startedAt < b.endedAt && b.startedAt < a.endedAt;
    const pairs = calls.flatMap((a) => calls.filter((b) => overlaps(a, b)).map((b) => a.partition === b.partition));
    expect(new Set(pairs)).toEqual(new Set([false]));

    let idleCalls = 0;
    cluster.callObservers.push(() => idleCalls++);
    await cluster.runFor(600_000);
    expect(idleCalls).toBe(0);
  });

  test("one wake-up drains a backlog over many runs, and the chain then ends", async () => {
    const world = await pushing({ records: 400, consumer: { batchSize: 2 }, react: (_, c) => c.sleep(1_000) });
    await world.sweep(280_000);
    expect(world.handled()).toEqual(range(400));
    expect(world.calls.at(-1).endedAt - world.calls[0].startedAt).toBeLessThan(210_000);
    expect(world.rig.tasks.length).toBeGreaterThan(16);
    expect(world.rig.tasks.length).toBeLessThan(25);
    expect(await world.state()).toMatchObject({ offset: 400, lag: 0, memberId: "push" });
  });

  test("a record that comes while a run is letting go is not left for the sweep", async () => {
    const { cluster, rig, append, handled } = await pushing();
    rig.pumpChanges();
    const { until, open } = gate();
    once(cluster, (call) => isCursorWrite(call) && call.item.owner === undefined, { kind: "freeze", until });
    for (const value of ["a", "b"]) {
      await append([value]);
      await cluster.runFor(500);
    }
    expect(handled()).toEqual([0]);
    open();
    await cluster.runFor(500);
    expect(handled()).toEqual([0, 1]);
  });

  test.each([
    ["dies before its commit", (call) => isCursorWrite(call) && call.item.committed.offset > 0, { kind: "kill" }],
    ["hears nothing from the handler", /lambda.handler/, { kind: "loseReply" }],
  ])("after a run %s, the batch is sent again only once the handler must have ended", async (_name, match, fate) => {
    const { cluster, sweep, calls, state } = await pushing({ records: 2 });
    once(cluster, match, fate);
    await sweep(14_000);
    await sweep(15_000);
    expect(calls).toHaveLength(1);
    await sweep();
    expect(calls.map(({ offsets }) => offsets)).toEqual([range(2), range(2)]);
    expect(await state()).toMatchObject({ lag: 0, failure: undefined });
  });

  test("startingPosition latest passes over what was there, and only at first", async () => {
    const { cluster, sweep, append, handled } = await pushing({ records: 3, consumer: { startingPosition: "latest" } });
    await sweep();
    await append(["a"]);
    await cluster.runFor(3_600_000);
    await sweep();
    expect(handled()).toEqual([3]);
  });
});

describe("the event", () => {
  test("is one that Powertools reads as Amazon MSK's", async () => {
    const { append, sweep, calls } = await pushing({ config: { "message.timestamp.type": "LogAppendTime" } });
    const headers = [
      { key: "trace", value: Buffer.from("a1") },
      { key: "__proto__", value: null },
    ];
    await append([{ key: Buffer.from("ключ"), value: Buffer.from('{"total":12}'), headers }, "7"]);
    await sweep();
    await append([{ key: Buffer.from("gone"), value: null }]);
    await sweep();
    expect(KafkaMskEventSchema.parse(calls[0].event).records["t-0"]).toMatchObject([
      { topic: "t", partition: 0, offset: 0, key: "ключ", value: '{"total":12}', timestampType: "LOG_APPEND_TIME" },
      { offset: 1, value: "7", headers: [] },
    ]);
    expect(calls[0].text).toContain('"headers":[{"trace":[97,49]},{"__proto__":[]}]');
    const handler = kafkaConsumer(async ({ records }) => records.map(({ key, value }) => [key, value]), {
      value: { type: "json" },
    });
    expect(await handler(calls[0].event, {})).toEqual([
      ["ключ", { total: 12 }],
      [undefined, 7],
    ]);
    expect(await handler(calls[1].event, {})).toEqual([["gone", undefined]]);
  });

  test.each([
    [undefined, [0, 127, 128, 195, 255]],
    ["signed", [0, 127, -128, -61, -1]],
  ])("with headerBytes %s has the header bytes %j", async (headerBytes, expected) => {
    const { append, sweep, calls } = await pushing({ consumer: { headerBytes } });
    await append([{ value: null, headers: [{ key: "h", value: Buffer.from([0, 127, 128, 195, 255]) }] }]);
    await sweep();
    expect(calls[0].event.records["t-0"][0].headers).toEqual([{ h: expected }]);
  });

  test("fits Lambda's limit, and a record that never can is held up in plain sight", async () => {
    const { append, sweep, calls, handled, state } = await pushing({ config: { "max.message.bytes": 3 * 2 ** 20 } });
    for (const _ of range(2)) await append([{ value: Buffer.alloc(3 * 2 ** 20) }]);
    await append([{ value: null, headers: [{ key: "h", value: Buffer.alloc(1_600_000, 200) }] }]);
    await sweep(200);
    expect(handled()).toEqual([0, 1]);
    for (const { text } of calls) expect(text.length).toBeLessThan(6_000_000);
    expect(await state()).toMatchObject({ offset: 2, failure: { error: expect.stringMatching(/would pass/) } });
  });
});

describe("failures", () => {
  const consumer = { deadLetterTopic: "dead", retryAttempts: 2 };

  test("a poison record is found by halving, retried with backoff, and dead-lettered with its origin", async () => {
    const { create, sweep, read, calls, handled } = await pushing({ records: 300, consumer, react: refusing(37) });
    const dead = partitionOf(await create("dead"), 0);
    await sweep(5_000);
    expect(handled()).toEqual(range(300).toSpliced(37, 1));
    const refused = calls.filter((call) => !call.endedAt);
    expect(refused.map(({ offsets }) => offsets.length)).toEqual([100, 50, 25, 13, 7, 4, 2, 1, 1, 1]);
    const [first, second, third] = refused.slice(-3).map(({ startedAt }) => startedAt);
    expect(third - second).toBeGreaterThan(1.5 * (second - first));
    expect(calls.at(-2).offsets).toHaveLength(100);

    const letters = await read(dead);
    expect(letters.map(({ value }) => textOf(value))).toEqual(["37"]);
    const origin = letters[0].headers.map(({ key, value }) => [
      key.replace("cairnlog.dead-letter.", ""),
      textOf(value),
    ]);
    const expected = { group: "g", topic: "t", partition: "0", offset: "37", error: "Error: bad record" };
    expect(Object.fromEntries(origin)).toMatchObject(expected);
  });

  test("a run that dies after dead-lettering leaves one letter", async () => {
    const { cluster, create, sweep, read, handled } = await pushing({ records: 2, consumer, react: refusing(0) });
    const dead = partitionOf(await create("dead"), 0);
    once(cluster, (call) => isCursorWrite(call) && call.item.committed.offset > 0, { kind: "kill" });
    await sweep(30_000);
    await sweep(5_000);
    expect(handled()).toEqual([1]);
    expect(await read(dead)).toHaveLength(1);
  });

  test.each([
    ["no dead-letter topic", {}, /^Error: bad record$/],
    ["a dead-letter topic that is missing", consumer, /dead-letter topic dead did not take.*bad record/],
  ])(
    "with %s the partition waits, says why, raises the metric, and goes on once mended",
    async (_n, consumer, error) => {
      let react = refusing(2);
      const { cluster, sweep, state, handled, calls } = await pushing({
        records: 4,
        consumer,
        react: (it) => react(it),
      });
      await sweep(70_000);
      expect(cluster.metrics.has("StuckPushDeliveries")).toBe(false);
      const before = calls.length;
      await sweep(60_000);
      expect(calls).toHaveLength(before + 1);
      expect(cluster.metrics.get("StuckPushDeliveries")).toBe(1);
      expect(await state()).toMatchObject({ offset: 2, lag: 2, failure: { error: expect.stringMatching(error) } });
      react = () => {};
      await sweep();
      expect(handled()).toEqual(range(4));
      expect((await state()).failure).toBeUndefined();
    },
  );

  test("a handler that cannot be called costs no record", async () => {
    const { cluster, create, sweep, read, handled, state } = await pushing({ records: 1, consumer });
    const dead = partitionOf(await create("dead"), 0);
    const mend = always(cluster, /lambda.handler/, { kind: "fail", failure: "refused" });
    await sweep(60_000);
    expect((await state()).failure.attempts).toBe(8);
    mend();
    await sweep();
    expect([handled(), await read(dead)]).toEqual([[0], []]);
  });

  test("more partitions than the account may run functions are all delivered, slowly", async () => {
    let calls = 0;
    const account = { concurrencyMax: 10, latencyMs: () => 1 + ((7 * calls++) % 20) };
    const world = await pushing({ partitions: 25, records: 3, react: (_, c) => c.sleep(200), ...account });
    for (const _ of range(5)) await world.sweep(60_000);
    expect(range(25).map(world.handled)).toEqual(Array(25).fill(range(3)));
  });

  test("records that retention or an unclean election took are reported", async () => {
    const world = await pushing({ records: 2, config: { "min.insync.replicas": 1 } });
    await world.sweep();
    await world.append(range(3));
    await world.cluster.call((ctx) => deleteRecords(ctx, world.ids[0], 4));
    await world.sweep();
    expect((await world.state()).lastReset).toMatchObject({ reason: "retention", from: 2, offset: 4 });
    await commitAndLose(world, ["lost"], world.sweep);
    await world.append(range(2));
    await world.sweep();
    expect((await world.state()).lastReset).toMatchObject({ reason: "truncation", from: 6, offset: 5 });
    expect(world.handled()).toEqual([0, 1, 4, 5, 5, 6]);
  });
});

describe("as a group", () => {
  test("a reset fences the call in flight, and starts no second one beside it", async () => {
    const { cluster, rig, sweep, reset, calls } = await pushing({ records: 3, react: (_, c) => c.sleep(2_000) });
    rig.pumpChanges();
    await sweep();
    await reset({ offset: 1 });
    await cluster.runFor(5_000);
    expect(calls.map(({ offsets }) => offsets)).toEqual([range(3), [1, 2]]);
    expect(calls[1].startedAt).toBeGreaterThan(calls[0].endedAt);
  });

  test("it pauses, and the stream wakes it for a resume or a reset", async () => {
    const { cluster, rig, sweep, append, reset, handled } = await pushing();
    rig.pumpChanges();
    await sweep();
    await cluster.call((ctx) => announce(ctx, "g", { paused: true }));
    await append(["a"]);
    await sweep();
    expect(handled()).toEqual([]);
    await cluster.call((ctx) => announce(ctx, "g", { paused: false }));
    await cluster.runFor(1_000);
    await reset("earliest");
    await cluster.runFor(1_000);
    expect(handled()).toEqual([0, 0]);
  });

  test("it shares its group with no member that polls, and either can take over from the other", async () => {
    const { cluster, sweep, join, poll, append, handled } = await pushing({ records: 2 });
    await poll(await join(), { commit: [{ topic: "t", partition: 0, offset: 1 }] });
    await sweep(50_000);
    expect([handled(), cluster.metrics.get("StuckPushDeliveries")]).toEqual([[], 1]);
    await sweep();
    expect(handled()).toEqual([1]);
    await expect(join()).rejects.toMatchObject({ code: "NON_EMPTY_GROUP" });
    await expect(poll("push")).rejects.toMatchObject({ code: "UNKNOWN_MEMBER_ID" });
    await append(["a"]);
    await cluster.runFor(310_000);
    expect((await poll(await join())).records.list).toMatchObject([{ offset: 2 }]);
  });

  test.each([
    [{ topics: [] }, /number of topics/],
    [{ batchSize: 0 }, /batchSize/],
    [{ retryAttempts: 1.5 }, /retryAttempts/],
    [{ timeoutMs: 900_000 }, /timeout/],
    [{ startingPosition: "TRIM_HORIZON" }, /startingPosition/],
    [{ deadLetterTopic: "t" }, /own deadLetterTopic/],
    [{ group: "" }, /group name/],
  ])("the settings %j are refused", (fields, error) => {
    expect(() => resolveConsumer({ group: "g", topics: ["t"], target: "f", timeoutMs: 1, ...fields })).toThrow(error);
  });
});
