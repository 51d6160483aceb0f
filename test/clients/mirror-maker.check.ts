import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { eventually, range } from "../http/api.ts";
import { freePorts, startCluster } from "./cluster.ts";
import { java, kafkaTool, kcat, linesOf, propertiesFile, propertiesOf, testFile, testFolder } from "./processes.ts";

const clusterId = Buffer.from("sixteen bytes id").toString("base64url");

/** One node of Apache Kafka, which is its own controller. */
async function startKafka() {
  const port = await freePorts(2);
  const [bootstrap, controller] = [`127.0.0.1:${port}`, `127.0.0.1:${port + 1}`];
  const settings = propertiesFile({
    "process.roles": "broker,controller",
    "node.id": 1,
    listeners: `PLAINTEXT://${bootstrap},CONTROLLER://${controller}`,
    "controller.listener.names": "CONTROLLER",
    "controller.quorum.voters": `1@${controller}`,
    "log.dirs": testFolder(),
    "log.cleaner.enable": false,
    "offsets.topic.replication.factor": 1,
    "offsets.topic.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "group.initial.rebalance.delay.ms": 0,
  });
  await (await java("kafka.tools.StorageTool", ["format", "-t", clusterId, "-c", settings])).succeeded();
  await java("kafka.Kafka", [settings]);
  return bootstrap;
}

test("the guide's MirrorMaker 2 settings move a topic and a group's offsets from Apache Kafka", async () => {
  const [kafka, { api, bootstrap, records }] = [await startKafka(), await startCluster()];
  const tool = async (name: string, args: string) => (await kafkaTool(name, kafka, args.split(" "))).succeeded();
  const configs =
    "--config retention.ms=86400000 --config max.message.bytes=10485760 --config segment.bytes=1073741824";
  await tool(
    "TopicCommand",
    `--create --topic orders --partitions 2 ${configs} --config min.cleanable.dirty.ratio=0.1`,
  );
  const values = range(2).map((partition) => range(100).map((n) => `order-${partition}-${n}`));
  for (const [partition, own] of values.entries()) {
    const args = ["-P", "-t", "orders", "-p", String(partition), "-k", "key", "-H", "from=kafka"];
    await kcat(kafka, args, `${own.join("\n")}\n`).succeeded();
  }
  // The copy's offsets then differ from the original's, and must be translated.
  const trim = { version: 1, partitions: [{ topic: "orders", partition: 0, offset: 30 }] };
  await tool("DeleteRecordsCommand", `--offset-json-file ${testFile(JSON.stringify(trim))}`);
  // The second producer's start aborts what the first has left open.
  await (await java("OpenTransaction", [kafka, "payments", "x"])).succeeded();
  await kcat(kafka, ["-P", "-t", "payments", "-X", "transactional.id=x"], "committed\n").succeeded();
  const consumeFrom = async (cluster: string) => {
    const args = ["-G", "billing", "-X", "auto.offset.reset=earliest", "-e", "orders"];
    return linesOf(await kcat(cluster, args).succeeded());
  };
  const kept = values.flat().slice(30);
  expect(await consumeFrom(kafka)).toHaveLength(kept.length);

  const guide = readFileSync(new URL("../../docs/from-kafka.md", import.meta.url), "utf8");
  const settings = /```properties\n(.*?)```/s
    .exec(guide)[1]
    .replace("kafka:9092", kafka)
    .replace("cairnlog:9092", bootstrap);
  const file = testFile(settings + propertiesOf({ "plugin.discovery": "service_load" }));
  const mirror = await java("org.apache.kafka.connect.mirror.MirrorMaker", [file, "--clusters", "cairnlog"]);
  await eventually(async () => expect((await records("orders")).map(({ value }) => value)).toEqual(kept));
  expect((await records("orders"))[0]).toMatchObject({
    offset: 0,
    key: "key",
    headers: [{ key: "from", value: "kafka" }],
  });
  await eventually(async () => expect(await records("payments")).toMatchObject([{ value: "committed" }]));
  expect((await api.get("/v1/topics/orders")).config["retention.ms"]).toBe(86_400_000);
  await eventually(async () =>
    expect((await api.get("/v1/groups/billing")).offsets).toMatchObject([{ offset: 70 }, { offset: 100 }]),
  );

  await kcat(kafka, ["-P", "-t", "orders", "-p", "0"], "unread\n").succeeded();
  await eventually(async () => expect(await records("orders")).toHaveLength(kept.length + 1));
  expect(mirror.output.stderr).not.toContain(" ERROR ");
  await mirror.stop();
  expect(await consumeFrom(bootstrap)).toEqual(["unread"]);
});
