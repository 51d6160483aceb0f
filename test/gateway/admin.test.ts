import { expect, test, vi } from "vitest";
import * as apis from "../../shared/kafka/wire/apis.ts";
import { batchOf, localGateway, nameOf, valuesOf } from "./local-gateway.ts";

const describeTopic = async (client, name = "t", allowAutoTopicCreation = false) =>
  (await client.send(apis.Metadata, { topics: [{ name }], allowAutoTopicCreation })).topics[0];

const on = (...brokerIds) => ({ assignments: [{ partitionIndex: 0, brokerIds }] });

test("a topic is made on first use only when asked, and gets a new id when it is made again", async () => {
  const client = await (await localGateway({ defaultPartitions: 2 })).open();
  expect(nameOf((await describeTopic(client)).errorCode)).toBe("UNKNOWN_TOPIC_OR_PARTITION");
  expect(nameOf((await describeTopic(client, "a b", true)).errorCode)).toBe("INVALID_TOPIC_EXCEPTION");
  const { topicId, partitions } = await describeTopic(client, "t", true);
  expect(partitions.map(({ isrNodes }) => isrNodes.length)).toEqual([3, 3]);
  expect((await client.send(apis.Metadata, { topics: [{ topicId, name: null }] })).topics[0].name).toBe("t");
  await client.send(apis.DeleteTopics, { topicNames: ["t"] });
  expect((await describeTopic(client, "t", true)).topicId).not.toBe(topicId);
  const strict = await (await localGateway({ autoCreateTopics: false })).open();
  expect(nameOf((await describeTopic(strict, "t", true)).errorCode)).toBe("UNKNOWN_TOPIC_OR_PARTITION");
});

test("topics are checked, created and grown with Kafka's errors", async () => {
  const client = await (await localGateway()).open();
  const refusal = async (topic) => nameOf((await client.create(topic)).errorCode);
  expect(await refusal({ numPartitions: 0 })).toBe("INVALID_PARTITIONS");
  expect(await refusal({ replicationFactor: 4 })).toBe("INVALID_REPLICATION_FACTOR");
  expect(await refusal(on(1, 9))).toBe("INVALID_REPLICA_ASSIGNMENT");
  expect(await refusal({ configs: [{ name: "retention.mss", value: "1" }] })).toBe("INVALID_CONFIG");
  expect(await client.create({}, { validateOnly: true })).toMatchObject({ errorCode: 0, numPartitions: 1 });
  expect(await refusal({ ...on(2, 1), configs: [{ name: "flush.ms", value: "1" }] })).toBe("NONE");
  expect(await refusal({})).toBe("TOPIC_ALREADY_EXISTS");
  await client.send(apis.CreatePartitions, { topics: [{ name: "t", count: 2, assignments: [{ brokerIds: [3, 2] }] }] });
  expect((await describeTopic(client)).partitions.map(({ replicaNodes }) => `${replicaNodes}`)).toEqual(["2,1", "3,2"]);
});

test("configs are changed one by one, or replaced", async () => {
  const client = await (await localGateway()).open();
  await client.create({ configs: [{ name: "retention.ms", value: "5000" }] });
  const resources = (more) => [{ resourceType: 2, resourceName: "t", ...more }];
  const overrides = async () => {
    const { results } = await client.send(apis.DescribeConfigs, { resources: resources({ configurationKeys: null }) });
    return results[0].configs
      .filter(({ configSource }) => configSource === 1)
      .map(({ name, value }) => `${name}=${value}`);
  };
  const configs = [{ name: "cleanup.policy", configOperation: 2, value: "compact" }];
  await client.send(apis.IncrementalAlterConfigs, { resources: resources({ configs }) });
  expect((await overrides()).sort()).toEqual(["cleanup.policy=compact,delete", "retention.ms=5000"]);
  await client.send(apis.AlterConfigs, { resources: resources({ configs: [{ name: "segment.ms", value: "9" }] }) });
  expect(await overrides()).toEqual(["segment.ms=9"]);
});

test("a move and an election show in Metadata and log dirs, and fence the old epoch", async () => {
  const client = await (await localGateway()).open();
  await client.create({ ...on(2, 3), configs: [{ name: "auto.leader.rebalance.enable", value: "false" }] });
  const batch = batchOf(["a"]);
  await client.produce(batch);
  const move = async (replicas) => {
    const topics = [{ name: "t", partitions: [{ partitionIndex: 0, replicas }] }];
    return nameOf(
      (await client.send(apis.AlterPartitionReassignments, { topics })).responses[0].partitions[0].errorCode,
    );
  };
  const elect = async () => {
    const answer = await client.send(apis.ElectLeaders, { topicPartitions: [{ topic: "t", partitions: [0] }] });
    return nameOf(answer.replicaElectionResults[0].partitionResult[0].errorCode);
  };
  expect([await move(null), await elect()]).toEqual(["NO_REASSIGNMENT_IN_PROGRESS", "ELECTION_NOT_NEEDED"]);
  expect(await move([1, 2])).toBe("NONE");
  const moves = async () => (await client.send(apis.ListPartitionReassignments, { topics: null })).topics;
  await vi.waitFor(async () => expect(await moves()).toEqual([]), { timeout: 10_000 });
  await elect();
  const [partition] = (await describeTopic(client)).partitions;
  expect(partition).toMatchObject({ leaderId: 1, replicaNodes: [1, 2], isrNodes: [1, 2] });
  const { results } = await client.send(apis.DescribeLogDirs, { topics: null });
  expect(results[0].topics).toMatchObject([{ name: "t", partitions: [{ partitionSize: batch.length }] }]);

  const fetchIn = async (currentLeaderEpoch) => nameOf((await client.fetch(0, { currentLeaderEpoch })).errorCode);
  const epochs = [0, partition.leaderEpoch, 99];
  expect(await Promise.all(epochs.map(fetchIn))).toEqual(["FENCED_LEADER_EPOCH", "NONE", "UNKNOWN_LEADER_EPOCH"]);
  const topics = [{ topic: "t", partitions: [{ partition: 0, leaderEpoch: 0 }] }];
  const ends = await client.send(apis.OffsetForLeaderEpoch, { topics });
  expect(ends.topics[0].partitions).toMatchObject([{ leaderEpoch: 0, endOffset: 1 }]);
}, 20_000);

test("a key is held to its scopes, and its deletion ends its connections", async () => {
  const { open, http } = await localGateway({ adminKey: "secret" });
  for (const name of ["t", "hidden"]) await http("POST", "/v1/topics", { name });
  const { id, key } = await http("POST", "/v1/keys", {
    name: "k",
    scopes: [{ action: "produce", resource: "topic:t" }],
  });
  expect(nameOf((await (await open()).login("wrong")).errorCode)).toBe("SASL_AUTHENTICATION_FAILED");
  const client = await open();
  await client.login(key);
  expect((await client.send(apis.Metadata, { topics: null })).topics.map(({ name }) => name)).toEqual(["t"]);
  expect((await client.produce(batchOf(["a"]))).baseOffset).toBe(0);
  const refused = [
    await client.produce(batchOf(["a"]), { name: "hidden" }),
    await client.fetch(0),
    await client.create({ name: "new" }),
    await describeTopic(client, "hidden"),
    await describeTopic(client, "absent", true),
  ];
  expect(refused.map(({ errorCode }) => nameOf(errorCode))).toEqual(Array(5).fill("TOPIC_AUTHORIZATION_FAILED"));
  await http("DELETE", `/v1/keys/${id}`);
  expect(await client.closed).toBe(0);
});

test("a Kafka client may allow records of 10 MiB, which HTTP then refuses by name and can pass over", async () => {
  const { open, http } = await localGateway();
  const client = await open();
  const { configs } = await client.create({ configs: [{ name: "max.message.bytes", value: "99000000" }] });
  expect(configs.find(({ name }) => name === "max.message.bytes").value).toBe("10485760");
  const values = ["before", "x".repeat(10 << 20), "after"];
  for (const value of values) expect((await client.produce(batchOf([value]))).errorCode).toBe(0);
  expect(nameOf((await client.produce(batchOf([`${values[1]}x`]))).errorCode)).toBe("MESSAGE_TOO_LARGE");

  await http("PATCH", "/v1/topics/t", { config: { "retention.ms": -1 } });
  await http("POST", "/v1/topics/t/partitions/0/maintenance");
  expect(valuesOf(await client.fetch(1))[0].length).toBe(10 << 20);
  const read = (offset) => http("GET", `/v1/topics/t/partitions/0/records?encoding=utf8&offset=${offset}`);
  expect(await Promise.all([0, 1, 2].map(read))).toMatchObject([
    { records: [{ value: "before" }], nextOffset: 1 },
    { code: "MESSAGE_TOO_LARGE", detail: expect.stringContaining("go on from offset 2") },
    { records: [{ value: "after" }] },
  ]);
  const tooLarge = await http("POST", "/v1/topics/t/records", { value: "x".repeat(7 << 19) });
  expect(tooLarge.detail).toContain("the limit over HTTP is 3145728");
});

test("__consumer_offsets exists only once it has been asked for, and is internal", async () => {
  const client = await (await localGateway()).open();
  expect((await client.send(apis.Metadata, { topics: null })).topics).toEqual([]);
  await client.send(apis.Metadata, { topics: [{ name: "__consumer_offsets" }], allowAutoTopicCreation: false });
  expect((await client.send(apis.Metadata, { topics: null })).topics).toMatchObject([
    { errorCode: 0, isInternal: true },
  ]);
});

test("the cluster is described as in Metadata, with no ACLs and no controllers of its own", async () => {
  const client = await (await localGateway({ advertisedHost: "log.test" })).open();
  const { clusterId, controllerId, brokers } = await client.send(apis.Metadata, { topics: [] });
  expect(brokers.map(({ nodeId, host }) => `${nodeId} ${host}`)).toEqual(["1 log.test", "2 log.test", "3 log.test"]);
  expect(await client.send(apis.DescribeCluster, {})).toMatchObject({
    errorCode: 0,
    clusterId,
    controllerId,
    brokers: brokers.map(({ nodeId, host, port }) => ({ brokerId: nodeId, host, port })),
  });
  const refusals = [
    await client.send(apis.DescribeCluster, { endpointType: 2 }),
    await client.send(apis.DescribeAcls, {}),
  ];
  expect(refusals.map(({ errorCode }) => nameOf(errorCode))).toEqual(["MISMATCHED_ENDPOINT_TYPE", "SECURITY_DISABLED"]);
});

test("a broker's configs show the server's defaults, and only its throttles may be set", async () => {
  const client = await (await localGateway({ defaultPartitions: 7, autoCreateTopics: false })).open();
  const broker = (resourceName, fields) => ({ resourceType: 4, resourceName, ...fields });
  const configurationKeys = ["broker.id", "num.partitions", "auto.create.topics.enable"];
  const resources = ["2", "", "9"].map((name) => broker(name, { configurationKeys }));
  const { results } = await client.send(apis.DescribeConfigs, { resources });
  expect(results.map(({ errorCode, configs }) => [nameOf(errorCode), ...configs.map(({ value }) => value)])).toEqual([
    ["NONE", "2", "false", "7"],
    ["NONE"],
    ["INVALID_REQUEST"],
  ]);
  const changes = ["leader.replication.throttled.rate", "num.partitions"].map((name) =>
    broker("2", { configs: [{ name, configOperation: 0, value: "1" }] }),
  );
  const { responses } = await client.send(apis.IncrementalAlterConfigs, { resources: changes });
  expect(responses.map(({ errorCode }) => nameOf(errorCode))).toEqual(["NONE", "INVALID_CONFIG"]);
});
