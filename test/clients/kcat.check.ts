import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { splitBatches } from "../../shared/kafka/batch.ts";
import { batchType, range } from "../http/api.ts";
import { startCluster } from "./cluster.ts";
import { kcat, linesOf, start } from "./processes.ts";

test("the README's kcat commands work", async () => {
  const { bootstrap } = await startCluster();
  const commands = readFileSync(new URL("../../README.md", import.meta.url), "utf8").match(/^.*kcat -b .*$/gm);
  const script = commands.join(" && ").replaceAll("127.0.0.1:9092", bootstrap);
  expect(await start("sh", ["-c", script]).succeeded()).toBe("hello\n");
});

test("kcat produces in every codec, consumes by pattern in a group, and finds topics and offsets", async () => {
  const { api, bootstrap } = await startCluster();
  const codecs = ["gzip", "snappy", "lz4", "zstd"];
  const valuesIn = (codec: string) => range(50).map((n) => `${codec} ${n} ${"x".repeat(50)}`);
  for (const codec of codecs) {
    await kcat(bootstrap, ["-P", "-t", `in-${codec}`, "-z", codec], `${valuesIn(codec).join("\n")}\n`).succeeded();
    const path = `/v1/topics/in-${codec}/partitions/0/records`;
    const { bytes } = await api.send("GET", path, { headers: { accept: batchType } });
    expect(splitBatches(bytes).map((batch) => batch.codec)).toContain(codec);
  }
  await kcat(bootstrap, ["-P", "-t", "other", "-X", "acks=0"], "unanswered\n").succeeded();
  expect(await kcat(bootstrap, ["-C", "-t", "other", "-c", "1"]).succeeded()).toBe("unanswered\n");

  const consume = ["-G", "svc:worker", "-X", "auto.offset.reset=earliest", "-e", "^in-.*"];
  expect(linesOf(await kcat(bootstrap, consume).succeeded()).sort()).toEqual(codecs.flatMap(valuesIn).sort());
  await api.append("/v1/topics/in-lz4/partitions/0", ["from HTTP"], "?encoding=utf8");
  expect(await kcat(bootstrap, consume).succeeded()).toBe("from HTTP\n");

  const { brokers, topics } = JSON.parse(await kcat(bootstrap, ["-L", "-J", "-t", "in-lz4"]).succeeded());
  const { leader } = await api.get("/v1/topics/in-lz4/partitions/0");
  expect(brokers.map(({ id }) => id)).toEqual([1, 2, 3]);
  expect(topics[0].partitions).toMatchObject([{ leader, isrs: { length: 3 } }]);
  const { timestamp } = (await api.readAll("/v1/topics/in-lz4/partitions/0")).at(-1);
  expect(await kcat(bootstrap, ["-Q", "-t", `in-lz4:0:${timestamp}`]).succeeded()).toBe("in-lz4 [0] offset 50\n");
});
