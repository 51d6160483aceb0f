import { expect, test } from "vitest";
import * as apis from "../../shared/kafka/wire/apis.ts";
import { batchOf, localGateway, nameOf } from "../gateway/local-gateway.ts";

async function scene() {
  const server = await localGateway({ brokers: 1 });
  const client = await server.open();
  await client.create();

  async function producer(transactionalId = "x") {
    const init = { transactionalId, transactionTimeoutMs: 60_000 };
    const { producerId, producerEpoch } = await client.send(apis.InitProducerId, init);
    const self = { transactionalId, producerId, producerEpoch };
    let sequence = 0;
    function edit(bytes) {
      bytes.writeInt16BE(0x10, 21);
      bytes.writeBigInt64BE(BigInt(producerId), 43);
      bytes.writeInt16BE(producerEpoch, 51);
      bytes.writeInt32BE(sequence, 53);
    }
    return {
      ...self,
      async add(partitions = [0], version?) {
        const request = {
          v3AndBelowTransactionalId: transactionalId,
          v3AndBelowProducerId: producerId,
          v3AndBelowProducerEpoch: producerEpoch,
          v3AndBelowTopics: [{ name: "t", partitions }],
        };
        const [topic] = (await client.send(apis.AddPartitionsToTxn, request, version)).resultsByTopicV3AndBelow;
        return topic.resultsByPartition.map(({ partitionErrorCode }) => nameOf(partitionErrorCode));
      },
      async write(value) {
        const { errorCode } = await client.produce(batchOf([value], { edit }), { transactionalId });
        if (errorCode === 0) sequence++;
        return nameOf(errorCode);
      },
      async commitOffset(committedOffset, member = {}) {
        await client.send(apis.AddOffsetsToTxn, { ...self, groupId: "g" });
        const topics = [{ name: "t", partitions: [{ partitionIndex: 0, committedOffset }] }];
        const answer = await client.send(apis.TxnOffsetCommit, { ...self, groupId: "g", topics, ...member });
        return nameOf(answer.topics[0].partitions[0].errorCode);
      },
      end: async (committed) => nameOf((await client.send(apis.EndTxn, { ...self, committed })).errorCode),
    };
  }
  async function stableOffset() {
    const request = { groupId: "g", requireStable: true, topics: [{ name: "t", partitionIndexes: [0] }] };
    const [{ errorCode, committedOffset }] = (await client.send(apis.OffsetFetch, request)).topics[0].partitions;
    return errorCode ? nameOf(errorCode) : committedOffset;
  }
  async function values(query = "") {
    const { records } = await server.http("GET", `/v1/topics/t/partitions/0/records?encoding=utf8${query}`);
    return records.map(({ value }) => value);
  }
  return { ...server, client, producer, stableOffset, values };
}

test("records and offsets count once their transaction commits, and never if it aborts", async () => {
  const { producer, stableOffset, values } = await scene();
  const p = await producer();
  for (const [value, offset, commits] of [
    ["kept", 1, true],
    ["dropped", 2, false],
  ]) {
    expect([await p.add(), await p.write(value), await p.commitOffset(offset)]).toEqual([["NONE"], "NONE", "NONE"]);
    expect(await stableOffset()).toBe("UNSTABLE_OFFSET_COMMIT");
    expect(await values()).not.toContain(value);
    expect([await p.end(commits), await p.end(commits), await p.end(!commits)]).toEqual([
      "NONE",
      "NONE",
      "INVALID_TXN_STATE",
    ]);
    expect([await values(), await stableOffset()]).toEqual([["kept"], 1]);
  }
  expect(await values("&isolation=read_uncommitted")).toEqual(["kept", "dropped"]);
});

test("a new producer fences the old one, with the code that each request's version knows", async () => {
  const { producer, values } = await scene();
  const old = await producer();
  await old.add();
  await old.write("zombie");
  await producer();
  expect([await old.add(), await old.add([0], 1)]).toEqual([["PRODUCER_FENCED"], ["INVALID_PRODUCER_EPOCH"]]);
  expect([await old.write("late"), await old.commitOffset(1), await old.end(true)]).toEqual([
    "INVALID_PRODUCER_EPOCH",
    "INVALID_PRODUCER_EPOCH",
    "PRODUCER_FENCED",
  ]);
  expect(await values()).toEqual([]);
});

test("one bad partition adds none, and a batch for a partition that was not added is refused", async () => {
  const p = await (await scene()).producer();
  expect(await p.add([0, 9])).toEqual(["OPERATION_NOT_ATTEMPTED", "UNKNOWN_TOPIC_OR_PARTITION"]);
  expect(await p.write("stray")).toBe("INVALID_TXN_STATE");
});

test("a member that the group does not know commits no offset", async () => {
  const { producer, stableOffset } = await scene();
  const p = await producer();
  await p.commitOffset(1);
  expect(await p.commitOffset(2, { memberId: "gone", generationId: 1 })).toBe("UNKNOWN_MEMBER_ID");
  await p.end(true);
  expect(await stableOffset()).toBe(1);
});

test("an open transaction is listed and described, and an operator can abort it", async () => {
  const { producer, client, http, values } = await scene();
  const p = await producer();
  const { producerId } = p;
  await p.add();
  await p.write("stuck");
  await client.produce(batchOf(["behind"]));
  const ongoing = { transactionalId: "x", producerId, transactionState: "Ongoing" };
  expect((await client.send(apis.ListTransactions, {})).transactionStates).toEqual([ongoing]);
  expect((await client.send(apis.DescribeTransactions, { transactionalIds: ["x"] })).transactionStates).toMatchObject([
    { ...ongoing, topics: [{ topic: "t", partitions: [0] }] },
  ]);
  const described = await client.send(apis.DescribeProducers, { topics: [{ name: "t", partitionIndexes: [0] }] });
  expect(described.topics[0].partitions[0].activeProducers).toMatchObject([
    { producerId, lastSequence: 0, currentTxnStartOffset: 0 },
  ]);
  expect(await http("GET", "/v1/transactions")).toMatchObject({ transactions: [{ producerId, state: "open" }] });

  expect(await http("POST", `/v1/transactions/${producerId}/abort`)).toMatchObject({ state: "aborting" });
  expect([await values(), await p.end(true)]).toEqual([["behind"], "INVALID_PRODUCER_EPOCH"]);
  expect(await http("GET", "/v1/transactions")).toEqual({ transactions: [] });
  expect(await http("POST", `/v1/transactions/${producerId}/abort`)).toMatchObject({ code: "UNKNOWN_TRANSACTION" });
});
