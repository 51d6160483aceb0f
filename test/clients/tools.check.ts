// Kafka's command-line tools. What each one says or does is checked over HTTP.
import { expect, test } from "vitest";
import { eventually, range } from "../http/api.ts";
import { startCluster } from "./cluster.ts";
import { java, kafkaTool, kcat, linesOf, testFile } from "./processes.ts";

/** With the topic `t`, whose one partition has ten records. */
async function withTools(fields = {}) {
  const cluster = await startCluster();
  const { T, P } = await cluster.api.createTopic({ name: "t", assignment: [[1, 2, 3]], ...fields });
  await cluster.api.append(P, range(10));
  /** Its output, with single spaces between the columns. */
  const tool = async (name: string, args: string, options = {}) => {
    const output = await (await kafkaTool(name, cluster.bootstrap, args.split(" "), options)).succeeded();
    return output.replace(/[ \t]+/g, " ");
  };
  return { ...cluster, T, P, tool };
}

test("kafka-topics shows the true leader and ISR, and kafka-leader-election moves the leader back", async () => {
  const { api, P, tool, fault } = await withTools({ config: { "auto.leader.rebalance.enable": false } });
  await fault(1, "down");
  await api.append(P, ["after"]);
  const { leader } = await api.reaches(P, { isr: [2, 3] });
  expect(await tool("TopicCommand", "--describe --under-replicated-partitions")).toContain(
    `Topic: t Partition: 0 Leader: ${leader} Replicas: 1,2,3 Isr: 2,3`,
  );
  await fault(1, "none");
  await api.reaches(P, { leader, isr: [1, 2, 3] });
  expect(await tool("LeaderElectionCommand", "--election-type preferred --all-topic-partitions")).toContain("t-0");
  expect(await tool("TopicCommand", "--describe --topic t")).toContain("Leader: 1 Replicas: 1,2,3 Isr: 1,2,3");
});

test("kafka-topics and kafka-configs create, change and delete", async () => {
  const { api, bootstrap, tool } = await withTools();
  await tool("TopicCommand", "--create --topic u --partitions 2 --config retention.ms=1000 --config flush.ms=1");
  await tool("TopicCommand", "--alter --topic u --partitions 3");
  const configs = (args: string) =>
    java("kafka.admin.ConfigCommand", ["--bootstrap-server", bootstrap, ...args.split(" ")]);
  const change = "--alter --topic u --add-config cleanup.policy=[compact,delete] --delete-config retention.ms";
  await (await configs(change)).succeeded();
  expect(await api.get("/v1/topics/u")).toMatchObject({
    partitionCount: 3,
    config: { "cleanup.policy": "compact,delete", "retention.ms": 604_800_000 },
  });
  expect(await (await configs("--describe --topic u")).succeeded()).toContain("cleanup.policy=compact,delete");
  expect(await (await configs("--describe --all --broker 2")).succeeded()).toContain("default.replication.factor=3");
  expect((await (await configs("--alter --topic u --add-config retension.ms=1")).exited).stderr).toContain(
    "retension.ms",
  );
  await tool("TopicCommand", "--delete --topic u");
  expect(await api.list("/v1/topics", "topics")).toMatchObject([{ name: "t" }]);
});

test("the console producer and consumer, and kafka-consumer-groups", async () => {
  const { api, bootstrap, tool } = await withTools();
  const groups = (args: string) => tool("consumer.group.ConsumerGroupCommand", args);
  await tool("ConsoleProducer", "--topic t", { input: "typed\n" });
  const read = await tool(
    "consumer.ConsoleConsumer",
    "--topic t --group eu-1/billing --from-beginning --max-messages 11",
  );
  expect(linesOf(read)).toEqual([...range(10).map(String), "typed"]);

  await groups("--group eu-1/billing --reset-offsets --topic t --shift-by -4 --execute");
  expect((await api.get("/v1/groups/eu-1~2Fbilling")).offsets).toMatchObject([{ offset: 7, lag: 4 }]);
  kcat(bootstrap, ["-X", "enable.auto.commit=false", "-X", "client.id=reader", "-G", "eu-1/billing", "t"]);
  await eventually(async () => expect((await api.get("/v1/groups/eu-1~2Fbilling")).kafka.state).toBe("Stable"));
  const { memberId } = await api.ok("POST", "/v1/groups/web/members", { topics: ["t"], sessionTimeoutMs: 300_000 });
  const described = await groups("--describe --all-groups");
  expect(described).toMatch(/^eu-1\/billing t 0 7 11 4 reader-\S+ \/127.0.0.1 reader/m);
  expect(described).toContain(`web t 0 - 11 - ${memberId}`);

  await api.ok("DELETE", `/v1/groups/web/members/${memberId}`);
  await groups("--delete --group web");
  expect(await groups("--list")).toBe("eu-1/billing\n");
});

test("kafka-reassign-partitions, kafka-log-dirs, kafka-delete-records and kafka-get-offsets", async () => {
  const { api, P, tool } = await withTools({ assignment: [[1, 2]] });
  const planOf = (fields: object) =>
    testFile(JSON.stringify({ version: 1, partitions: [{ topic: "t", partition: 0, ...fields }] }));
  const reassign = (args: string) =>
    tool("reassign.ReassignPartitionsCommand", `--reassignment-json-file ${planOf({ replicas: [3, 2] })} ${args}`);
  await reassign("--execute --throttle 1000000");
  await api.reaches(P, { leader: 3, isr: [2, 3] });
  expect(await reassign("--verify")).toContain("Reassignment of partition t-0 is completed");

  const { brokers } = JSON.parse(linesOf(await tool("LogDirsCommand", "--describe")).at(-1));
  const holders = brokers.filter(({ logDirs }) => logDirs[0].partitions[0]?.size > 0).map(({ broker }) => broker);
  expect(holders.sort()).toEqual([2, 3]);

  expect(await tool("DeleteRecordsCommand", `--offset-json-file ${planOf({ offset: 6 })}`)).toContain(
    "low_watermark: 6",
  );
  expect(await api.values(P)).toEqual([6, 7, 8, 9]);
  expect(await tool("GetOffsetShell", "--topic t --time earliest")).toBe("t:0:6\n");
});

test("kafka-acls is told that there are no ACLs, and kafka-cluster gets an id", async () => {
  const { bootstrap } = await startCluster();
  const { stdout, stderr } = await (await kafkaTool("AclCommand", bootstrap, ["--list"])).exited;
  expect(stdout + stderr).toContain("API keys have scopes instead");
  const cluster = await java("org.apache.kafka.tools.ClusterTool", ["cluster-id", "--bootstrap-server", bootstrap]);
  expect(await cluster.succeeded()).toMatch(/^Cluster ID: \S{22}$/m);
});

test("kafka-transactions lists, describes and ends an open transaction", async () => {
  const { api, bootstrap, P, tool } = await withTools();
  await java("OpenTransaction", [bootstrap, "t", "stuck"]);
  await api.reaches(P, { highWatermark: 11, lastStableOffset: 10 });
  const transactions = (args: string) => tool("TransactionsCommand", args);
  expect(await transactions("list")).toMatch(/^stuck \d \d+ Ongoing/m);
  expect(await transactions("describe --transactional-id stuck")).toMatch(/ stuck \d+ 0 Ongoing 600000 .* t-0/);
  expect(await transactions("describe-producers --topic t --partition 0")).toMatch(/^\d+ 0 .* 10 ?$/m);
  await transactions("forceTerminateTransaction --transactionalId stuck");
  await api.reaches(P, { highWatermark: 12, lastStableOffset: 12 });
  expect(await api.values(P)).toEqual(range(10));
});
