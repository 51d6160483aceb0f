import { expect, test } from "vitest";
import { numbers, useCluster } from "./cluster.ts";
import { inTurn, isProduce, loseAnswer, problem } from "./front.ts";

const cluster = useCluster();
const produces = () => cluster.front.seen.filter(isProduce);
const paths = () => produces().map(({ url }) => url.pathname.replace(/topics\/\w+\//, ""));
const sendToEach = (producer, count: number, value = "x") =>
  Promise.all(numbers(count).map((_, partition) => producer.send({ partition, value }).catch((error) => error)));
const receipts = (count: number, offset = 0) => numbers(count).map((_, partition) => ({ partition, offset }));

/** Passes the request on, and then says that its last record's partition failed. */
const failLast = (failure) => async (_, pass) => {
  const answer = JSON.parse((await pass()).body);
  const { results } = answer.topics?.[0] ?? answer;
  results.push({ partition: results.pop().partition, error: failure.body });
  return { status: 207, body: answer };
};

test("twelve partitions go in one request, and a lost answer doubles nothing", async () => {
  const topic = await cluster.topic({ partitions: 12 });
  cluster.front.rule = inTurn(isProduce, loseAnswer);
  expect(await sendToEach(cluster.client.producer(topic), 12)).toEqual(receipts(12));
  expect(paths()).toEqual(["/v1/records", "/v1/records"]);
  expect(await cluster.values(topic)).toHaveLength(12);
});

test("only the partition that failed is sent again, under the same key", async () => {
  const topic = await cluster.topic({ partitions: 3 });
  cluster.front.rule = inTurn(isProduce, failLast(problem(504, "REQUEST_TIMED_OUT", "maybe")));
  expect(await sendToEach(cluster.client.producer(topic), 3)).toEqual(receipts(3));
  expect(produces().map(({ json }) => json().topics[0].records.length)).toEqual([3, 1]);
  expect(await cluster.values(topic)).toHaveLength(3);
});

test("a batch in doubt stays on its route when an old function answers, as during a deploy", async () => {
  const topic = await cluster.topic({ partitions: 2 });
  cluster.front.rule = inTurn(isProduce, loseAnswer, () => problem(404, "NOT_FOUND"));
  expect(await sendToEach(cluster.client.producer(topic), 2)).toEqual(receipts(2));
  expect(new Set(paths())).toEqual(new Set(["/v1/records"]));
  expect(await cluster.values(topic)).toHaveLength(2);
});

test("a batch that the server refuses fails no other partition", async () => {
  const topic = await cluster.topic({ partitions: 2 });
  const producer = cluster.client.producer(topic);
  await sendToEach(producer, 2);
  // The producer does not know of the new limit yet.
  await cluster.direct.admin.alterTopic(topic, { config: { "max.message.bytes": 1_000 } });
  const sent = ["y".repeat(2_000), "y"].map((value, partition) => producer.send({ partition, value }));
  expect(await Promise.allSettled(sent)).toMatchObject([
    { reason: { code: "MESSAGE_TOO_LARGE" } },
    { value: { offset: 1 } },
  ]);
});

test("partitions that would overfill a request go in the next", async () => {
  const topic = await cluster.topic({ partitions: 3 });
  await sendToEach(cluster.client.producer(topic, { acks: 0 }), 3, "x".repeat(200_000));
  expect(paths().sort()).toEqual(["/v1/partitions/2/records", "/v1/records"]);
});

test("idempotent: false sends no key, and repeats only what is known not to be written", async () => {
  const topic = await cluster.topic({ partitions: 2 });
  const options = { idempotent: false };
  cluster.front.rule = inTurn(isProduce, () => problem(429, "THROTTLED", "no"), loseAnswer);
  expect(await sendToEach(cluster.client.producer(topic, options), 2)).toMatchObject([
    { written: "maybe" },
    { written: "maybe" },
  ]);
  cluster.front.rule = inTurn(isProduce, loseAnswer);
  await expect(cluster.client.append(topic, 0, [{ value: "x" }], options)).rejects.toMatchObject({ written: "maybe" });
  cluster.front.rule = inTurn(isProduce, failLast(problem(429, "THROTTLED", "no")));
  const records = [0, 1].map((partition) => ({ partition, value: "x" }));
  await expect(cluster.client.produce(topic, records, options)).rejects.toMatchObject({
    results: [{ offset: 2 }, { written: "no" }],
  });
  expect(produces().map(({ headers }) => headers["idempotency-key"])).toEqual(Array(4).fill(undefined));
  expect(await cluster.values(topic)).toHaveLength(5);
  await expect(cluster.client.produce(topic, records, { ...options, idempotencyKey: "k" })).rejects.toThrow(/not both/);
});
