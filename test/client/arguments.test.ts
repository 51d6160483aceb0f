import { runInNewContext } from "node:vm";
import { describe, expect, test } from "vitest";
import { CairnlogClient, parseJson, partitionForKey } from "../../client/index.ts";
import { all, numbers, useCluster } from "./cluster.ts";

const cluster = useCluster();
const one = [{ value: "x" }];
const refusal = (code: string, words: string) => ({ code, written: "no", message: expect.stringContaining(words) });

async function stored(record) {
  const topic = await cluster.topic();
  await cluster.direct.append(topic, 0, [record]);
  return (await cluster.records(topic))[0];
}

describe("a record", () => {
  test("with null for what is optional gets the defaults", async () => {
    const before = Date.now();
    const record = await stored({ value: "x", key: null, headers: null, timestamp: null, partition: null });
    expect(record).toMatchObject({ key: null, headers: [] });
    expect(record.timestamp).toBeGreaterThanOrEqual(before);
  });

  test.each([1234, 1234n, "1234", new Date(1234)])("keeps the timestamp %o", async (timestamp) => {
    expect((await stored({ value: "x", timestamp })).timestamp).toBe(1234);
  });

  test.each([
    ["a Map", new Map([["a", "1"]])],
    ["Headers", new Headers({ a: "1" })],
    ["pairs", [["a", "1"]]],
    ["an object with no prototype", Object.assign(Object.create(null), { a: "1" })],
  ])("keeps headers given as %s", async (_, headers) => {
    expect((await stored({ value: "x", headers })).header("a")).toBe("1");
  });

  test.each([
    ["an ArrayBuffer", Uint8Array.of(1, 255).buffer],
    ["part of a buffer", new DataView(Uint8Array.of(0, 1, 255, 0).buffer, 1, 2)],
    ["another realm's Uint8Array", runInNewContext("Uint8Array.of(1, 255)")],
  ])("keeps the bytes of %s", async (_, data) => {
    const bytes = Uint8Array.of(1, 255);
    const record = await stored({ key: data, value: data, headers: { a: data } });
    expect(record).toMatchObject({ key: bytes, value: bytes, headers: [{ key: "a", value: bytes }] });
  });

  test("keeps whatever JSON can hold", async () => {
    const point = new (class {
      x = 1;
    })();
    const value = { at: new Date(0), absent: undefined, point, empty: {}, foreign: runInNewContext("({})"), no: null };
    expect((await stored({ value })).text()).toBe(
      '{"at":"1970-01-01T00:00:00.000Z","point":{"x":1},"empty":{},"foreign":{},"no":null}',
    );
  });

  test("that was read can be appended to another partition", async () => {
    const [record] = await cluster.records(await cluster.filled(1));
    const topic = await cluster.topic({ partitions: 2 });
    await cluster.direct.append(topic, 1, [record]);
    expect(await cluster.records(topic)).toMatchObject([{ partition: 1, value: record.value }]);
  });

  class Sealed {
    #cents = 1;
    get cents() {
      return this.#cents;
    }
  }

  test.each([
    [{ value: new Map([["a", 1]]) }, "a Map"],
    [{ value: { tags: new Set([1]) } }, 'a Set (at "tags")'],
    [{ value: Promise.resolve(1) }, "a Promise"],
    [{ value: new Error("x") }, "an Error"],
    [{ value: new Blob(["x"]) }, "a Blob"],
    [{ value: Float32Array.of(1) }, "a Float32Array"],
    [{ value: { at: new Date(Number.NaN) } }, "an invalid Date"],
    [{ value: [undefined] }, "undefined"],
    [{ value: { total() {} } }, "a function"],
    [{ value: new Sealed() }, "Sealed"],
    [{}, "undefined"],
    ["text", "A record must be an object"],
    [null, "A record must be an object"],
    [{ value: "x", Key: "k" }, "no field Key"],
    [{ value: "x", topic: "other" }, "no field topic"],
    [{ value: "x", key: 42 }, "The key"],
    [{ value: "x", headers: "a=1" }, "The headers"],
    [{ value: "x", headers: [null] }, "A header"],
    [{ value: "x", headers: { a: 1 } }, 'The header "a"'],
    [{ value: "x", partition: "length" }, "The partition"],
    ...["", true, [], Number.NaN].map((timestamp) => [{ value: "x", timestamp }, "The timestamp"]),
  ])("%o is refused before anything is sent", async (record, words) => {
    const expected = refusal("INVALID_RECORD", words);
    await expect(cluster.client.produce("t", [record])).rejects.toMatchObject(expected);
    await expect(cluster.client.append("t", 0, [record])).rejects.toMatchObject(expected);
    await expect(cluster.client.producer("t").send(record)).rejects.toMatchObject(expected);
    expect(cluster.front.seen).toEqual([]);
  });
});

test("partitionForKey gives a string the partition that the server gives it", async () => {
  const keys = ["4242", "", "Zürich", ...numbers(20)];
  const records = keys.map((key) => ({ key, value: "x" }));
  const receipts = await cluster.direct.produce(await cluster.topic({ partitions: 6 }), records);
  expect(keys.map((key) => partitionForKey(key, 6))).toEqual(receipts.map(({ partition }) => partition));
  expect(() => partitionForKey(4242, 6)).toThrow("The key must be");
});

test("a group may name one topic, and an undefined group is none", async () => {
  const topic = await cluster.filled(2);
  const read = async (group) => (await all(cluster.direct.consume({ topic, group, stopAtEnd: true }))).length;
  expect([await read("one"), await read("one"), await read(undefined)]).toEqual([2, 0, 2]);
});

test.each([
  ["url must be", () => new CairnlogClient()],
  ["must be an object", () => new CairnlogClient(cluster.front.url)],
  ["no option apiKey", () => new CairnlogClient({ url: cluster.front.url, apiKey: "k" })],
  ["requestTimeoutMs", () => new CairnlogClient({ url: cluster.front.url, requestTimeoutMs: Infinity })],
  ["no option accessKeyId", () => new CairnlogClient({ url: cluster.front.url, iam: { accessKeyId: "a" } })],
  [
    "credentials.accessKeyId",
    () => new CairnlogClient({ url: cluster.front.url, iam: { region: "r", credentials: {} } }).admin.health(),
  ],
  ["partitionCount", () => partitionForKey("k", 0)],
  ["text must be", () => parseJson(undefined)],
  ["topic must be", (log) => log.producer()],
  ["no option idempotencyKey", (log) => log.producer("t", { idempotencyKey: "k" })],
  ["onFailure", (log) => log.producer("t", { onFailure: "skip" })],
  ["lingerMs", (log) => log.producer("t", { lingerMs: Infinity })],
  ["records must be", (log) => log.produce("t", one[0])],
  ["topic must be", (log) => log.produce(undefined, one)],
  ["no option expectedOffset", (log) => log.produce("t", one, { expectedOffset: 0 })],
  ["idempotencyKey", (log) => log.produce("t", one, { idempotencyKey: null })],
  ["idempotencyKey", (log) => log.produce("t", one, { idempotencyKey: {} })],
  ["compression", (log) => log.produce("t", one, { compression: "zstd" })],
  ["expectedOffset", (log) => log.append("t", 0, one, { expectedOffset: null })],
  ["names partition 1", (log) => log.append("t", 0, [{ value: "x", partition: 1 }])],
  ["partition must be", (log) => log.fetch("t")],
  ["must be an object", (log) => log.fetch("t", 0, 5)],
  ["groupId", (log) => log.consume({ topic: "t", groupId: "g" })],
  ["group must be", (log) => log.consume({ topic: "t", group: null })],
  ["no option topics", (log) => log.consume({ topics: ["t"] })],
  ["topics must be", (log) => log.consume({ topics: "t", group: "g" })],
  ["not both", (log) => log.consume({ topic: "t", topics: ["u"], group: "g" })],
  ["no option from", (log) => log.consume({ topics: ["t"], group: "g", from: "latest" })],
  ["from must be", (log) => log.consume({ topic: "t", from: null })],
  ["from must be", (log) => log.consume({ topic: "t", from: new Date("soon") })],
  ["partitions must be", (log) => log.consume({ topic: "t", partitions: 1 })],
  ["limit", (log) => log.consume({ topic: "t", limit: Number.NaN })],
  ["stopAtEnd", (log) => log.consume({ topic: "t", stopAtEnd: "false" })],
  ["signal", (log) => log.consume({ topic: "t", signal: new AbortController() })],
  ["topic must be", (log) => log.admin.deleteTopic()],
  ["topic must be", (log) => log.admin.createTopic("t")],
  ["not a valid name", (log) => log.admin.describeTopic("\ud800")],
  ["retention.ms", (log) => log.admin.alterTopic("t", { config: { "retention.ms": Infinity } })],
  ["a Map", (log) => log.admin.createTopic({ name: "t", config: new Map([["retention.ms", -1]]) })],
  ["expiresAt", (log) => log.admin.createKey({ name: "k", scopes: [], expiresAt: Number.NaN })],
  ["time must be", (log) => log.admin.offsetForTime("t", 0, null)],
  ["no option topic", (log) => log.admin.listPartitions({ topic: "t" })],
  ["must be an object", (log) => log.admin.with(AbortSignal.abort())],
])("a bad argument is refused by name: %s (%#)", async (words, call) => {
  await expect((async () => call(cluster.client))()).rejects.toMatchObject(refusal("INVALID_REQUEST", words));
  expect(cluster.front.seen).toEqual([]);
});
