// The gateway's CPU time and memory when one thing grows tenfold. CPU time hardly depends on the machine's load.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { mapLimited } from "../../shared/concurrency.ts";
import * as apis from "../../shared/kafka/wire/apis.ts";
import { consumerSubscription } from "../../shared/kafka/wire/consumer-protocol.ts";
import { connect, type TestClient } from "../../test/gateway/client.ts";
import { batchOf, nameOf, sequenced } from "../../test/gateway/local-gateway.ts";
import { Api, range } from "../../test/http/api.ts";
import { startChildServer } from "../../test/support/server.ts";
import { printTable, type Row, verdict } from "../report.ts";
import { cpuMs, machine } from "./machine.ts";

type Scene = Readonly<{ api: Api; open(): Promise<TestClient>; topic: string }>;
/** Sets up, and gives the work to be measured. */
type Growth = (scene: Scene, count: number) => Promise<() => Promise<unknown>>;

const probe = new URL("memory-probe.mjs", import.meta.url);
/** With room for the noise in a short run. */
const ratioMax = 12;

async function produce(client: TestClient, name: string, partitions: Uint8Array[], more = {}) {
  const topicData = [{ name, partitionData: partitions.map((records, index) => ({ index, records })) }];
  const { responses } = await client.send(apis.Produce, { acks: -1, timeoutMs: 25_000, topicData, ...more });
  for (const { errorCode } of responses[0]?.partitionResponses ?? []) assert.equal(nameOf(errorCode), "NONE");
}

async function fetch(client: TestClient, topic: string, count: number, fetchOffset: number, more = {}) {
  const partitions = range(count).map((partition) => ({ partition, fetchOffset, partitionMaxBytes: 1 << 20 }));
  const { responses } = await client.send(apis.Fetch, {
    maxWaitMs: 20_000,
    minBytes: 1,
    topics: [{ topic, partitions }],
    ...more,
  });
  const answers = responses[0]?.partitions ?? [];
  assert.equal(answers.filter(({ records }) => records?.length).length, count);
  return answers;
}

/** Each waits in a fetch, and is woken five times. */
const connections: Growth =
  async ({ open, topic }, count) =>
  async () => {
    const [writer, ...readers] = await mapLimited(range(count), 100, open);
    assert(writer);
    for (const offset of range(5)) {
      const waiting = readers.map((reader) => fetch(reader, topic, 1, offset));
      await sleep(300);
      await Promise.all([...waiting, produce(writer, topic, [batchOf(["x"])])]);
    }
  };

/** Each sends two batches to one partition. */
const producers: Growth = async ({ open, topic }, count) => {
  const client = await open();
  return async () => {
    for (const sequence of range(2))
      await mapLimited(range(count, 1), 50, (id) => produce(client, topic, [sequenced(id, sequence, ["x"])]));
  };
};

/** All join at once, and rejoin until one generation has them all. */
const members: Growth = async ({ open, topic }, count) => {
  const clients = await mapLimited(range(count), 100, open);
  const protocols = [{ name: "range", metadata: consumerSubscription.encode({ topics: [topic] }) }];
  const joining = {
    groupId: topic,
    sessionTimeoutMs: 60_000,
    rebalanceTimeoutMs: 60_000,
    protocolType: "consumer",
    protocols,
  };
  let wholeGeneration = -1;
  async function settle(client: TestClient) {
    const self = { groupId: topic, memberId: "", generationId: -1 };
    for (let rounds = 0; rounds < 100; rounds++) {
      const joined = await client.send(apis.JoinGroup, { ...joining, memberId: self.memberId });
      Object.assign(self, { memberId: joined.memberId || self.memberId, generationId: joined.generationId });
      if (joined.errorCode !== 0) continue;
      if (joined.members.length === count) wholeGeneration = joined.generationId;
      const assignments = joined.members.map(({ memberId }) => ({ memberId, assignment: Buffer.alloc(16) }));
      let { errorCode } = await client.send(apis.SyncGroup, { ...self, assignments });
      for (; errorCode === 0 && self.generationId !== wholeGeneration; await sleep(500))
        ({ errorCode } = await client.send(apis.Heartbeat, self));
      if (errorCode === 0) return;
    }
    throw new Error("The group never settled");
  }
  return () => Promise.all(clients.map(settle));
};

/** Twenty fetches of one record from each. */
const partitions: Growth = async ({ api, open, topic }, count) => {
  const client = await open();
  await api.ok("PATCH", `/v1/topics/${topic}`, { partitions: count });
  await produce(client, topic, Array(count).fill(batchOf(["x"])));
  return async () => {
    for (const _ of range(20)) await fetch(client, topic, count, 0);
  };
};

/** Written, sealed, and then read five times with `read_committed`. */
const aborted: Growth = async ({ api, open, topic }, count) => {
  const client = await open();
  const transactionalId = topic;
  const { producerId, producerEpoch } = await client.send(apis.InitProducerId, {
    transactionalId,
    transactionTimeoutMs: 60_000,
  });
  const adding = {
    v3AndBelowTransactionalId: transactionalId,
    v3AndBelowProducerId: producerId,
    v3AndBelowProducerEpoch: producerEpoch,
    v3AndBelowTopics: [{ name: topic, partitions: [0] }],
  };
  const edit = (sequence: number) => (bytes: Buffer) => {
    bytes.writeInt16BE(0x10, 21);
    bytes.writeBigInt64BE(BigInt(producerId), 43);
    bytes.writeInt16BE(producerEpoch, 51);
    bytes.writeInt32BE(sequence, 53);
  };
  return async () => {
    for (const sequence of range(count)) {
      await client.send(apis.AddPartitionsToTxn, adding);
      await produce(client, topic, [batchOf(["x"], { edit: edit(sequence) })], { transactionalId });
      await client.send(apis.EndTxn, { transactionalId, producerId, producerEpoch, committed: false });
    }
    await api.maintain(`/v1/topics/${topic}/partitions/0`);
    for (const _ of range(5)) {
      const [answer] = await fetch(client, topic, 1, 0, { isolationLevel: 1 });
      assert.equal(answer?.abortedTransactions?.length, count);
    }
  };
};

const growths: readonly (readonly [name: string, from: number, Growth])[] = [
  ["connections", 200, connections],
  ["producers", 500, producers],
  ["group members", 40, members],
  ["partitions in a fetch", 100, partitions],
  ["aborted transactions", 100, aborted],
];

/** On a new server: once to compile the code, and then at both sizes. */
async function measure(from: number, growth: Growth) {
  const server = await startChildServer({ env: { NODE_OPTIONS: `--expose-gc --import=${probe}` } });
  const api = new Api(server);
  const port = Number(/:(\d+)/.exec((await api.get("/v1/kafka")).bootstrapServers)?.[1]);
  async function liveMiB(): Promise<number> {
    const reports = () => [...server.log().matchAll(/^memory (.+)$/gm)];
    const before = reports().length;
    void server.kill("SIGUSR2");
    while (reports().length === before) await sleep(20);
    return JSON.parse(reports().at(-1)?.[1] ?? "").liveBytes / 2 ** 20;
  }
  async function at(count: number) {
    const clients: TestClient[] = [];
    const open = async () => {
      const client = await connect(port);
      clients.push(client);
      return client;
    };
    const [{ name: topic }, memoryBefore] = [await api.createTopic(), await liveMiB()];
    const work = await growth({ api, open, topic }, count);
    const cpuBefore = cpuMs(server.pid());
    await work();
    const used = { cpu: cpuMs(server.pid()) - cpuBefore, memory: (await liveMiB()) - memoryBefore };
    for (const client of clients) client.close();
    await sleep(500);
    return used;
  }
  try {
    await at(from);
    return [await at(from), await at(10 * from)] as const;
  } finally {
    await server.close();
  }
}

export async function gatewayGrowth(): Promise<void> {
  const rows: Row[] = [];
  for (const [name, from, growth] of growths) {
    const [small, large] = await measure(from, growth);
    rows.push({
      Tenfold: `${from} to ${10 * from} ${name}`,
      "CPU, ms": `${small.cpu} to ${large.cpu}`,
      "Heap and buffers added, MiB": `${small.memory.toFixed(1)} to ${large.memory.toFixed(1)}`,
      CPU: verdict(`${(large.cpu / small.cpu).toFixed(1)} times`, large.cpu <= ratioMax * small.cpu),
    });
  }
  printTable(`The local server over Kafka's protocol (${machine()})`, rows);
}
