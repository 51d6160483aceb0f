import { expect, onTestFinished, test, vi } from "vitest";
import { SharedHeads } from "../../engine/leader/shared-heads.ts";
import { addToTransaction, endTransaction, initProducer } from "../../engine/transactions/coordinator.ts";
import { LogError } from "../../shared/errors.ts";
import { splitBatches } from "../../shared/kafka/batch.ts";
import { codecs } from "../../shared/kafka/record.ts";
import * as apis from "../../shared/kafka/wire/apis.ts";
import { requirePartition } from "../../shared/store/table/topics.ts";
import { Deadline } from "../../shared/waiting.ts";
import { startEmulators } from "../adapters/emulators.ts";
import { batchOf, localGateway, nameOf, sequenced, valuesOf } from "./local-gateway.ts";

async function withTopic(topic = {}, options = {}) {
  const server = await localGateway(options);
  const client = await server.open();
  expect(await client.create(topic)).toMatchObject({ errorCode: 0 });
  return { ...server, client };
}

async function offsetAt(client, timestamp, isolationLevel = 0) {
  const topics = [{ name: "t", partitions: [{ partitionIndex: 0, timestamp }] }];
  return (await client.send(apis.ListOffsets, { replicaId: -1, isolationLevel, topics })).topics[0].partitions[0];
}

test("batches in every codec are read back over Kafka and over HTTP", async () => {
  const { client, http } = await withTopic();
  const answers = await Promise.all(codecs.map((codec) => client.produce(batchOf([codec], { codec }))));
  expect(answers.map(({ baseOffset }) => baseOffset)).toEqual([0, 1, 2, 3, 4]);
  const fetched = await client.fetch(0);
  expect(fetched).toMatchObject({ highWatermark: 5, lastStableOffset: 5, logStartOffset: 0 });
  expect(valuesOf(fetched)).toEqual(codecs);
  const { records } = await http("GET", "/v1/topics/t/partitions/0/records?offset=0&encoding=utf8");
  expect(records.map(({ value }) => value)).toEqual(codecs);
  expect(nameOf((await client.fetch(6)).errorCode)).toBe("OFFSET_OUT_OF_RANGE");
});

test("an idempotent producer's pipelined batches keep their order, and a repeat is not stored", async () => {
  const { client } = await withTopic();
  const { producerId } = await client.send(apis.InitProducerId, { transactionalId: null });
  const sequences = [0, 1, 2, 3, 2, 9];
  const answers = await Promise.all(sequences.map((at) => client.produce(sequenced(producerId, at, [`${at}`]))));
  expect(answers.map(({ baseOffset }) => baseOffset)).toEqual([0, 1, 2, 3, 2, -1]);
  expect(nameOf(answers[5].errorCode)).toBe("OUT_OF_ORDER_SEQUENCE_NUMBER");
  expect(valuesOf(await client.fetch(0))).toEqual(["0", "1", "2", "3"]);
});

test("a batch that will be sent again closes the connection before a later one can pass it", async () => {
  const { client, open } = await withTopic();
  const corrupt = sequenced(7, 0, ["first"]);
  corrupt[corrupt.length - 2] ^= 1;
  const [first, second] = await Promise.allSettled(
    [corrupt, sequenced(7, 1, ["second"])].map((b) => client.produce(b)),
  );
  expect(nameOf(first.value.errorCode)).toBe("CORRUPT_MESSAGE");
  expect(second.status).toBe("rejected");
  expect((await (await open()).fetch(0)).highWatermark).toBe(0);
});

test("bad produces are refused by Kafka's names, and acks=0 is stored unanswered", async () => {
  const { client } = await withTopic({ configs: [{ name: "message.timestamp.after.max.ms", value: "1000" }] });
  const one = batchOf(["a"]);
  const answers = [
    await client.produce(Buffer.concat([one, one])),
    await client.produce(null),
    await client.produce(batchOf(["a"], { edit: (bytes) => bytes.writeInt16BE(0x10, 21) })),
    await client.produce(batchOf(["a"], { timestamps: [2 ** 50] })),
    await client.produce(one, { acks: 2 }),
  ];
  expect(answers.map(({ errorCode }) => nameOf(errorCode))).toEqual([
    ...["INVALID_RECORD", "INVALID_RECORD", "INVALID_RECORD"],
    ...["INVALID_TIMESTAMP", "INVALID_REQUIRED_ACKS"],
  ]);
  client.sendOnly(apis.Produce, { acks: 0, topicData: [{ name: "t", partitionData: [{ index: 0, records: one }] }] });
  expect(valuesOf(await client.fetch(0, { maxWaitMs: 10_000 }))).toEqual(["a"]);
});

test.each([
  ["STORAGE_ERROR", "no", "KAFKA_STORAGE_ERROR"],
  ["STORAGE_ERROR", "maybe", "REQUEST_TIMED_OUT"],
  ["LEADER_NOT_AVAILABLE", "maybe", "REQUEST_TIMED_OUT"],
  ["NOT_ENOUGH_REPLICAS", "maybe", "NOT_ENOUGH_REPLICAS_AFTER_APPEND"],
])("%s with written: %s is %s", async (code, written, name) => {
  const { client, ctx } = await withTopic();
  vi.spyOn(ctx.groupCommit, "append").mockResolvedValue({ kind: "failed", error: new LogError(code, "", { written }) });
  const { errorCode, baseOffset } = await client.produce(batchOf(["a"]));
  expect([nameOf(errorCode), baseOffset]).toEqual([name, -1]);
});

test("a wrong max timestamp is corrected, and offsets are found by time", async () => {
  const { client } = await withTopic();
  const edit = (bytes) => bytes.writeBigInt64BE(-1n, 35);
  await client.produce(batchOf(["a", "b", "c", "d"], { timestamps: [10, 90, 50, 20], edit }));
  expect(await offsetAt(client, 40)).toMatchObject({ offset: 1, timestamp: 90, leaderEpoch: 0 });
  expect(await offsetAt(client, 91)).toMatchObject({ errorCode: 0, offset: -1 });
  expect(await offsetAt(client, -3)).toMatchObject({ offset: 1, timestamp: 90 });
  await client.send(apis.DeleteRecords, { topics: [{ name: "t", partitions: [{ partitionIndex: 0, offset: 2 }] }] });
  expect(await offsetAt(client, -3)).toMatchObject({ offset: 2, timestamp: 50 });
  expect([(await offsetAt(client, -2)).offset, (await offsetAt(client, -1)).offset]).toEqual([2, 4]);
});

test("a batch of 30,000 records is compacted and read over HTTP, and a consumer passes what was emptied", async () => {
  const configs = Object.entries({ "cleanup.policy": "compact", "segment.ms": "1", "delete.retention.ms": "0" });
  const { client, http } = await withTopic({ configs: configs.map(([name, value]) => ({ name, value })) });
  const values = Array.from({ length: 30_000 }, (_, index) => `${index}`);
  expect(await client.produce(batchOf(values, { key: (value) => value.at(-1) }))).toMatchObject({ errorCode: 0 });
  const page = await http("GET", "/v1/topics/t/partitions/0/records?offset=29999&encoding=utf8");
  expect(page.records).toMatchObject([{ value: "29999" }]);
  const compactedTo = (expected) =>
    vi.waitFor(
      async () => {
        await http("POST", "/v1/topics/t/partitions/0/maintenance", {});
        expect(valuesOf(await client.fetch(0))).toEqual(expected);
      },
      { timeout: 8_000 },
    );
  await compactedTo(values.slice(-10));
  await client.send(apis.DeleteRecords, {
    topics: [{ name: "t", partitions: [{ partitionIndex: 0, offset: 29_999 }] }],
  });
  await client.produce(batchOf(["x"], { key: () => "x" }));
  await http("POST", "/v1/topics/t/records", { records: [{ key: "x", value: null }] });
  await vi.waitFor(
    async () => {
      await http("POST", "/v1/topics/t/partitions/0/maintenance", {});
      expect(splitBatches((await client.fetch(30_000)).records)).toMatchObject([{ count: 0, endOffset: 30_002 }]);
    },
    { timeout: 8_000 },
  );
}, 30_000);

test("read_committed stops at an open transaction, and is then told that it was aborted", async () => {
  const { client, ctx } = await withTopic();
  const { id } = await requirePartition(ctx, "t", 0);
  const call = { ctx, deadline: new Deadline(ctx.clock, 20_000) };
  const producer = await initProducer(call, { name: "x", timeoutMs: 60_000 });
  await addToTransaction(call, producer, { partitions: [id], cursors: [] });
  await client.produce(batchOf(["plain"]));
  const { producerId, epoch: producerEpoch } = producer;
  const edit = (bytes) => {
    bytes.writeInt16BE(0x10, 21);
    bytes.fill(0, 51, 57).writeBigInt64BE(BigInt(producerId), 43);
  };
  const payload = {
    bytes: batchOf(["open"], { edit, timestamps: [2_000] }),
    count: 1,
    maxTimestamp: 2_000,
    digest: "",
  };
  const sequence = { producerId, producerEpoch, firstSequence: 0 };
  const append = { id, payload, sequence, acks: "all", timeoutMs: 20_000, transaction: { name: "x" } };
  expect(await ctx.groupCommit.append(append)).toMatchObject({ kind: "written" });

  expect(valuesOf(await client.fetch(0))).toEqual(["plain", "open"]);
  const committed = await client.fetch(0, { isolationLevel: 1 });
  expect([valuesOf(committed), committed.lastStableOffset, committed.highWatermark]).toEqual([["plain"], 1, 2]);
  const [latest, largestTimestamp] = [-1, -3];
  const offsetsWith = (level) =>
    Promise.all([latest, 1_000, 2_000, largestTimestamp].map(async (at) => (await offsetAt(client, at, level)).offset));
  expect(await offsetsWith(0)).toEqual([2, 0, 1, 1]);
  expect(await offsetsWith(1)).toEqual([1, 0, -1, -1]);
  const waiting = client.fetch(1, { isolationLevel: 1, maxWaitMs: 20_000 });
  await endTransaction(call, producer, "abort");
  expect(await waiting).toMatchObject({ lastStableOffset: 3, abortedTransactions: [{ producerId, firstOffset: 1 }] });
});

test("waiters share one read of the head for each change", async () => {
  const { client, ctx } = await withTopic();
  const { id } = await requirePartition(ctx, "t", 0);
  const get = vi.fn((key) => ctx.table.get(key));
  let changed = () => {};
  const watch = vi.fn(() => ({ next: () => new Promise((resolve) => (changed = resolve)), close() {} }));
  const heads = new SharedHeads({ ...ctx, table: { get }, watcher: { watch } });
  const waiters = Array.from({ length: 50 }, () => heads.watch([id]));
  const read = () =>
    Promise.all(waiters.map(async (waiter) => (await waiter.heads(new Deadline(ctx.clock, 9_000)))[0].hw));
  expect(await read()).toEqual(Array(50).fill(0));
  expect(watch).toHaveBeenCalledTimes(1);
  await client.produce(batchOf(["a"]));
  changed();
  await Promise.all(waiters.map((waiter) => waiter.next(60_000)));
  expect(await read()).toEqual(Array(50).fill(1));
  expect(get).toHaveBeenCalledTimes(2);
});

test("two servers on one emulator share a log, a producer's sequence and a waiting fetch", async () => {
  const emulators = await startEmulators();
  onTestFinished(() => emulators.close());
  vi.stubEnv("AWS_EC2_METADATA_DISABLED", "true");
  const options = { endpoint: emulators.url, commitWindowMs: 0 };
  const { client: one } = await withTopic({}, options);
  const other = await (await localGateway(options)).open();
  // The wait is longer than the test may take, so only seeing the other server's append can end it.
  const waiting = other.fetch(0, { maxWaitMs: 60_000 });
  expect((await one.produce(sequenced(7, 0, ["a"]))).baseOffset).toBe(0);
  expect(valuesOf(await waiting)).toEqual(["a"]);
  expect((await other.produce(sequenced(7, 0, ["a"]))).baseOffset).toBe(0);
  expect((await other.produce(sequenced(7, 1, ["b"]))).baseOffset).toBe(1);
  expect((await one.produce(sequenced(7, 2, ["c"]))).baseOffset).toBe(2);
  expect(valuesOf(await one.fetch(0))).toEqual(["a", "b", "c"]);
}, 18_000);
