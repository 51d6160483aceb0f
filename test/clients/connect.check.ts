import { appendFileSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { Api, eventually, range } from "../http/api.ts";
import { freePorts, startCluster } from "./cluster.ts";
import { java, propertiesFile, testFile } from "./processes.ts";

const textOf = (numbers: number[]) => numbers.map((n) => `line ${n}\n`).join("");

test("a distributed Connect worker copies a file through a topic, exactly once across its restart", async () => {
  const { api, bootstrap } = await startCluster();
  const url = `http://127.0.0.1:${await freePorts(1)}`;
  const settings = propertiesFile({
    "bootstrap.servers": bootstrap,
    listeners: url,
    "group.id": "workers",
    "config.storage.topic": "connect-configs",
    "offset.storage.topic": "connect-offsets",
    "status.storage.topic": "connect-status",
    "key.converter": "org.apache.kafka.connect.storage.StringConverter",
    "value.converter": "org.apache.kafka.connect.storage.StringConverter",
    "exactly.once.source.support": "enabled",
    "plugin.discovery": "service_load",
    "scheduled.rebalance.max.delay.ms": 0,
  });
  const launch = () => java("org.apache.kafka.connect.cli.ConnectDistributed", [settings]);
  const [source, sink] = [testFile(textOf(range(100))), testFile("")];
  const worker = await launch();
  const connect = new Api({ url });
  for (const [name, config] of Object.entries({
    source: { "connector.class": "FileStreamSource", file: source, topic: "lines" },
    sink: { "connector.class": "FileStreamSink", file: sink, topics: "lines" },
  })) {
    await eventually(() => connect.ok("PUT", `/connectors/${name}/config`, config));
  }
  await eventually(() => expect(readFileSync(sink, "utf8")).toBe(textOf(range(100))));
  expect(await api.get("/v1/groups/workers")).toMatchObject({
    kafka: { protocolType: "connect" },
    members: { length: 1 },
  });

  await worker.stop();
  appendFileSync(source, textOf(range(100, 100)));
  await launch();
  await eventually(() => expect(readFileSync(sink, "utf8")).toBe(textOf(range(200))));
});
