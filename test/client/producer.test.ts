import { expect, test, vi } from "vitest";
import { CairnlogClient, partitionForKey } from "../../client/index.ts";
import { numbers, patiently, useCluster } from "./cluster.ts";
import { inTurn, isProduce, loseAnswer, problem } from "./front.ts";

const cluster = useCluster({ adminKey: "admin" });
const produces = () => cluster.front.seen.filter(isProduce);
const never = 3_600_000;

test("every kind of value comes back as it went in", async () => {
  const topic = await cluster.topic();
  const binary = Uint8Array.of(0, 255, 10);
  const headers = [
    { key: "a", value: "1" },
    { key: "a", value: binary },
    { key: "__proto__", value: null },
  ];
  await cluster.client.produce(topic, [
    { key: "k", value: { id: 9007199254740993n }, timestamp: new Date(5), headers: { trace: "é" } },
    { key: binary, value: binary, headers },
    { key: "", value: null },
    { value: "\ufeffnull" },
    { value: "\x01".repeat(900_000) },
  ]);
  const [json, bytes, tombstone, text, escaped] = await cluster.records(topic);
  expect([json.keyText(), json.json(), json.timestamp, json.header("trace")]).toEqual([
    "k",
    { id: 9007199254740993n },
    5,
    "é",
  ]);
  expect(bytes).toMatchObject({
    key: binary,
    value: binary,
    headers: [{ value: Uint8Array.of(49) }, headers[1], headers[2]],
  });
  expect(() => bytes.text()).toThrow(TypeError);
  expect([tombstone.keyText(), tombstone.value]).toEqual(["", null]);
  expect([text.key, text.text()]).toEqual([null, "\ufeffnull"]);
  expect(escaped.value).toHaveLength(900_000);
});

test("records share a compressed request, and keys go where the server puts them", async () => {
  const topic = await cluster.topic({ partitions: 3 });
  const records = numbers(600).map((value) => ({ key: `user-${value}`, value }));
  const producer = cluster.client.producer(topic, { lingerMs: never });
  const sent = Promise.all(records.map((record) => producer.send(record)));
  await producer.flush();
  expect(produces().map(({ headers }) => headers["content-encoding"])).toEqual(["gzip"]);
  expect(await sent).toEqual(await cluster.direct.produce(await cluster.topic({ partitions: 3 }), records));
});

test("a batch leaves when it is full, or when it has lingered", async () => {
  const topic = await cluster.topic();
  await cluster.client.producer(topic, { lingerMs: never, batchBytesMax: 10 }).send({ value: "more than ten bytes" });
  expect(await cluster.client.producer(topic, { lingerMs: 5 }).send({ value: "1" })).toEqual({
    partition: 0,
    offset: 1,
  });
});

test("lost requests and lost answers neither reorder nor double records", async () => {
  const topic = await cluster.topic({ partitions: 2 });
  let count = 0;
  cluster.front.rule = (request, pass) => {
    const turn = isProduce(request) ? count++ % 5 : -1;
    return turn === 0 ? loseAnswer(request, pass) : turn === 2 ? "hang-up" : pass();
  };
  const producer = cluster.client.producer(topic, { batchBytesMax: 600 });
  for (const value of numbers(200)) await producer.enqueue({ key: value, value });
  await producer.flush();
  const partitionOf = (value: string) => partitionForKey(Buffer.from(value), 2);
  expect(count).toBeGreaterThan(5);
  expect(await cluster.values(topic)).toEqual(numbers(200).sort((a, b) => partitionOf(a) - partitionOf(b)));
});

test("nothing overtakes a failed batch until flush has reported it", async () => {
  const topic = await cluster.topic();
  cluster.front.rule = inTurn(isProduce, () => problem(403, "FORBIDDEN", "no"));
  const producer = cluster.client.producer(topic, { batchBytesMax: 1 });
  expect(await Promise.allSettled([producer.send({ value: "a" }), producer.send({ value: "b" })])).toMatchObject([
    { reason: { code: "FORBIDDEN" } },
    { reason: { code: "PRODUCER_STOPPED", written: "no" } },
  ]);
  await expect(producer.enqueue({ value: "c" })).rejects.toMatchObject({ code: "PRODUCER_STOPPED" });
  await expect(producer.flush()).rejects.toMatchObject({ code: "FORBIDDEN" });
  await producer.send({ value: "d" });
  await producer.flush();
  expect(await cluster.values(topic)).toEqual(["d"]);
});

test("flush says no only when none of its records can be in the log", async () => {
  const topic = await cluster.topic({ partitions: 2 });
  cluster.front.rule = inTurn(isProduce, () => problem(403, "FORBIDDEN", "no"));
  const producer = cluster.client.producer(topic, { batchBytesMax: 1, onFailure: "continue" });
  for (const partition of [0, 1]) await producer.enqueue({ partition, value: "x" });
  await expect(producer.flush()).rejects.toMatchObject({ code: "FORBIDDEN", written: "maybe" });
  expect(await cluster.values(topic)).toEqual(["x"]);

  cluster.front.rule = inTurn(isProduce, () => problem(403, "FORBIDDEN", "no"));
  await producer.enqueue({ value: "y" });
  await expect(producer.flush()).rejects.toMatchObject({ code: "FORBIDDEN", written: "no" });
});

test("onFailure: continue leaves a gap, and flush still tells", async () => {
  const topic = await cluster.topic();
  cluster.front.rule = inTurn(isProduce, () => problem(403, "FORBIDDEN", "no"));
  const producer = cluster.client.producer(topic, { batchBytesMax: 1, onFailure: "continue" });
  for (const value of ["a", "b"]) await producer.enqueue({ value });
  await expect(producer.flush()).rejects.toMatchObject({ code: "FORBIDDEN" });
  expect(await cluster.values(topic)).toEqual(["b"]);
});

test("enqueue waits while the buffer is full", async () => {
  const topic = await cluster.topic();
  let release: (() => void) | undefined;
  cluster.front.rule = inTurn(isProduce, (_, pass) => new Promise<void>((resolve) => (release = resolve)).then(pass));
  const producer = cluster.client.producer(topic, { bufferBytesMax: 1000, lingerMs: never });
  let taken = 0;
  const filling = (async () => {
    for (; taken < 50; taken++) await producer.enqueue({ value: "x".repeat(100) });
    await producer.flush();
  })();
  await vi.waitUntil(() => release, patiently);
  expect(taken).toBe(8);
  release();
  await filling;
  expect(await cluster.values(topic)).toHaveLength(50);
});

test("a bad record is refused alone", async () => {
  const topic = await cluster.topic({ config: { "cleanup.policy": "compact", "max.message.bytes": 1000 } });
  const producer = cluster.client.producer(topic);
  const records = [
    { value: "no key" },
    { key: "k", value: "é".repeat(500) },
    { key: "k", value: undefined },
    { key: "k", value: { price: Number.NaN } },
    { key: "\ud800", value: "" },
    { key: "k", value: "", partition: 1 },
    { key: "k", value: "good" },
  ];
  const outcomes = await Promise.all(records.map((record) => producer.send(record).catch((error) => error.code)));
  expect(outcomes).toEqual([
    "INVALID_RECORD",
    "MESSAGE_TOO_LARGE",
    "INVALID_RECORD",
    "INVALID_RECORD",
    "INVALID_RECORD",
    "UNKNOWN_TOPIC_OR_PARTITION",
    { partition: 0, offset: 0 },
  ]);
});

test("a producer made before its topic works once the topic exists", async () => {
  const producer = cluster.client.producer("late");
  await expect(producer.send({ value: "a" })).rejects.toMatchObject({
    code: "UNKNOWN_TOPIC_OR_PARTITION",
    written: "no",
  });
  await cluster.direct.admin.createTopic({ name: "late" });
  expect(await producer.send({ value: "b" })).toEqual({ partition: 0, offset: 0 });
});

test("expectedOffset survives a lost answer, and tells a loser where the log ends", async () => {
  const topic = await cluster.topic();
  cluster.front.rule = inTurn(isProduce, loseAnswer);
  const append = () => cluster.client.append(topic, 0, [{ value: "a" }], { expectedOffset: 0 });
  expect(await append()).toEqual({ partition: 0, baseOffset: 0, count: 1, duplicate: true });
  await expect(append()).rejects.toMatchObject({
    code: "OFFSET_MISMATCH",
    written: "no",
    problem: { logEndOffset: 1 },
  });
});

test("a produce that one partition fails is repeated until it is whole, and stores each record once", async () => {
  const topic = await cluster.topic({ assignment: [[1], [2]] });
  const records = [0, 1].map((partition) => ({ partition, value: `${partition}` }));
  await cluster.fault(2, "down");
  const onRetry = vi.fn(() => cluster.fault(2, "none"));
  const receipts = await cluster.client.produce(topic, records, { timeoutMs: 500, onRetry });
  expect(onRetry).toHaveBeenCalled();
  expect(receipts).toEqual([0, 1].map((partition) => ({ partition, offset: 0 })));
  expect(await cluster.values(topic)).toEqual(["0", "1"]);
});

test("a key that may only produce is enough, with any acks", async () => {
  const topic = await cluster.topic();
  const scopes = [{ action: "produce", resource: `topic:${topic}` }] as const;
  const { key } = await cluster.direct.admin.createKey({ name: "writer", scopes });
  const client = new CairnlogClient({ url: cluster.server.url, key: `${key}\n` });
  expect(await client.producer(topic, { acks: 1 }).send({ value: "a" })).toEqual({ partition: 0, offset: 0 });
  expect(await client.producer(topic, { acks: 0 }).send({ value: "b" })).toEqual({ partition: 0, offset: null });
  await expect.poll(() => cluster.values(topic), patiently).toEqual(["a", "b"]);
});
