import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import { all, numbers, patiently, useCluster } from "./cluster.ts";
import { inTurn, loseAnswer, problem } from "./front.ts";

const cluster = useCluster();
const texts = async (consumer) => (await all(consumer)).map((record) => record.text());
const isFetch = ({ url }) => url.pathname.endsWith("/records");
const isPoll = ({ url }) => url.pathname.endsWith("/poll");

describe("alone", () => {
  test("starts at the beginning, an offset, a time or the end", async () => {
    const topic = await cluster.topic();
    await cluster.direct.produce(
      topic,
      numbers(5).map((value) => ({ value, timestamp: Date.now() + Number(value) * 3_600_000 })),
    );
    const from = (from) => texts(cluster.client.consume({ topic, from, stopAtEnd: true, maxRecords: 2 }));
    expect(await from("earliest")).toEqual(numbers(5));
    expect(await from(3)).toEqual(["3", "4"]);
    expect(await from(new Date(Date.now() + 3.5 * 3_600_000))).toEqual(["4"]);
    expect(await from(new Date(Date.now() + 9 * 3_600_000))).toEqual([]);
    expect(await from("latest")).toEqual([]);
  });

  test("stopAtEnd ends although records keep coming", async () => {
    const topic = await cluster.filled(3);
    const read = [];
    for await (const record of cluster.client.consume({ topic, stopAtEnd: true, maxRecords: 2 })) {
      read.push(record.text());
      await cluster.direct.produce(topic, [{ value: "later" }]);
    }
    expect(read).toEqual(numbers(3));
  });

  test.each([2, 12])("follows %i partitions, and a signal ends a wait without an error", async (partitions) => {
    const topic = await cluster.filled(1, partitions);
    const controller = new AbortController();
    const read = [];
    const reading = (async () => {
      for await (const record of cluster.client.consume({ topic, signal: controller.signal })) read.push(record.text());
    })();
    await vi.waitUntil(() => read.length === partitions, patiently);
    await cluster.direct.append(topic, partitions - 1, [{ value: "new" }]);
    await vi.waitUntil(() => read.includes("new"), patiently);
    controller.abort();
    await reading;
    expect(read).toHaveLength(partitions + 1);
  });

  test("rides out failures that pass", async () => {
    const topic = await cluster.filled(4);
    cluster.front.rule = inTurn(isFetch, loseAnswer, () => problem(503, "LEADER_NOT_AVAILABLE"));
    expect(await texts(cluster.client.consume({ topic, limit: 3 }))).toEqual(numbers(3));
  });

  test("never skips expired records in silence", async () => {
    const topic = await cluster.filled(4);
    await cluster.direct.admin.deleteRecords(topic, 0, 2);
    const options = { topic, from: 1, stopAtEnd: true };
    await expect(all(cluster.client.consume(options))).rejects.toMatchObject({ code: "OFFSET_OUT_OF_RANGE" });
    const onReset = vi.fn();
    expect(await texts(cluster.client.consume({ ...options, onReset }))).toEqual(["2", "3"]);
    expect(onReset.mock.calls).toEqual([[{ topic, partition: 0, reason: "retention", from: 1, offset: 2 }]]);
  });

  test("sends its epoch, and goes back to a cut", async () => {
    const topic = await cluster.filled(4);
    const cut = { status: 409, body: { ...problem(409, "LOG_TRUNCATED").body, divergedAt: 1 } };
    cluster.front.rule = inTurn(
      ({ url }) => url.searchParams.has("leaderEpoch"),
      () => cut,
    );
    const consumer = cluster.client.consume({ topic, stopAtEnd: true, maxRecords: 2, onReset() {} });
    expect(await texts(consumer)).toEqual(["0", "1", "1", "2", "3"]);
  });
});

describe("in a group", () => {
  const join = (topic: string, options = {}) =>
    cluster.client.consume({ group: topic, topics: [topic], stopAtEnd: true, ...options });
  const describeGroup = (topic: string) => cluster.direct.admin.describeGroup(topic);

  test("commits what was processed, and not the record whose handler threw", async () => {
    const topic = await cluster.filled(5);
    const failing = async () => {
      for await (const record of join(topic)) if (record.offset === 3) throw new Error("handler");
    };
    await expect(failing()).rejects.toThrow("handler");
    expect(await describeGroup(topic)).toMatchObject({ members: [], offsets: [{ offset: 3 }] });
    expect(await texts(join(topic))).toEqual(["3", "4"]);
    expect(await texts(join(topic))).toEqual([]);
  });

  test("a signal, a limit and commit() each keep the last record", async () => {
    const topic = await cluster.filled(6);
    const controller = new AbortController();
    for await (const _ of join(topic, { signal: controller.signal })) controller.abort();
    expect(await texts(join(topic, { limit: 2 }))).toEqual(["1", "2"]);
    const consumer = join(topic);
    for await (const _ of consumer) {
      await consumer.commit();
      break;
    }
    expect(await texts(join(topic))).toEqual(["4", "5"]);
  });

  test("stays a member while a handler outlasts the session", async () => {
    const topic = await cluster.filled(2);
    const read = [];
    for await (const record of join(topic, { sessionTimeoutMs: 3_000 })) {
      read.push(record.text());
      if (record.offset > 0) continue;
      await sleep(3_500);
      expect(await describeGroup(topic)).toMatchObject({ members: [{}], offsets: [{ offset: 0 }] });
    }
    expect(read).toEqual(["0", "1"]);
    expect(cluster.front.seen.filter(({ url }) => url.pathname.endsWith("/members"))).toHaveLength(1);
  });

  test("a lost poll loses nothing, and a dropped member joins again", async () => {
    const topic = await cluster.filled(6);
    cluster.front.rule = inTurn(isPoll, loseAnswer, (_, pass) => pass(), loseAnswer);
    const read = [];
    for await (const record of join(topic, { maxRecords: 2 })) {
      read.push(record.text());
      if (read.length !== 3) continue;
      const [{ memberId }] = (await describeGroup(topic)).members;
      await cluster.direct.admin.removeGroupMember(topic, memberId);
    }
    expect(read).toEqual(["0", "1", "2", "3", "2", "3", "4", "5"]);
  });

  test("follows a reset, which its next commit does not undo", async () => {
    const topic = await cluster.filled(4);
    const onReset = vi.fn();
    const read = [];
    for await (const record of join(topic, { maxRecords: 2, onReset })) {
      if (read.push(record.text()) === 2) await cluster.direct.admin.resetGroup(topic, { topic, to: 1 });
    }
    expect(read).toEqual(["0", "1", "1", "2", "3"]);
    expect(onReset).toHaveBeenCalledWith(expect.objectContaining({ reason: "reset", offset: 1 }));
  });

  test("two members share the partitions, and handle each record once", async () => {
    const topic = await cluster.filled(20, 4);
    const shares: string[][] = [[], []];
    const member = async (share: string[]) => {
      for await (const { partition, offset } of join(topic, { maxRecords: 1 })) {
        share.push(`${partition}:${offset}`);
        if (shares.some(({ length }) => length === 0)) await sleep(200);
      }
    };
    await Promise.all(shares.map(member));
    expect(shares.map(({ length }) => length > 0)).toEqual([true, true]);
    expect([shares.flat().length, new Set(shares.flat()).size]).toEqual([80, 80]);
  });
});
