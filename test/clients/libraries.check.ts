// Each library makes the same tour, in a program of its own under programs/, given an address, a topic and a group:
// 1. Create the topic with 2 partitions, grow it to 3, and set retention.ms. Create and delete the topic "scratch".
// 2. Abort a transaction with the value "aborted", and commit one with "committed".
// 3. Produce 100 records in each codec that it has, with the codec's name in a header.
// 4. Consume in the group with read_committed, print each record, and commit.
// 5. Print the groups and the topic's retention.ms.
import { expect, test } from "vitest";
import { splitBatches } from "../../shared/kafka/batch.ts";
import { codecs } from "../../shared/kafka/record.ts";
import { escapeGroupName } from "../../shared/protocol/groups/name.ts";
import { batchType, range } from "../http/api.ts";
import { startCluster } from "./cluster.ts";
import { kafkajsModules, programPath, python, saramaTour } from "./install.ts";
import { java, linesOf, start } from "./processes.ts";

const withoutPlugins = ["uncompressed", "gzip"];
const node = (script: string, args: string[]) =>
  start(process.execPath, [programPath(script), ...args], { env: { NODE_PATH: kafkajsModules() } });

const libraries = [
  ["Java", codecs, (args) => java("Tour", args)],
  ["sarama", codecs, (args) => start(saramaTour(), args)],
  ["confluent-kafka", codecs, (args) => start(python("confluent-kafka"), [programPath("confluent_tour.py"), ...args])],
  ["kafka-python", withoutPlugins, (args) => start(python("kafka-python"), [programPath("python_tour.py"), ...args])],
  ["kafkajs", withoutPlugins, (args) => node("kafkajs-tour.cjs", args)],
] as const;

test.each(libraries)("%s administers, transacts, produces and consumes in a group", async (_, used, tour) => {
  const { api, bootstrap, records } = await startCluster();
  const group = "eu-1/billing";
  const printed = linesOf(await (await tour([bootstrap, "orders", group])).succeeded());

  const stored = await records("orders");
  const sent = used.flatMap((codec) => range(100).map((n) => `${codec}-${n}-${"x".repeat(100)}`));
  expect(stored.map(({ value }) => value).sort()).toEqual([...sent, "committed"].sort());
  const lines = stored.map(({ partition, offset, key, value, headers }) =>
    ["record", partition, offset, key, value, headers[0].value].join(" "),
  );
  expect(printed.toSorted()).toEqual([...lines, `group ${group}`, "retention 7200000"].sort());

  expect(await api.list("/v1/topics", "topics")).toMatchObject([{ name: "orders", partitionCount: 3 }]);
  const { offsets } = await api.get(`/v1/groups/${escapeGroupName(group)}`);
  expect(offsets).toMatchObject(range(3).map((partition) => ({ partition, committed: true, lag: 0 })));

  // A client that does not find the versions that it expects sends its batches uncompressed, and says nothing.
  const path = "/v1/topics/orders/partitions/0/records?offset=0&maxRecords=2000";
  const { bytes } = await api.send("GET", path, { headers: { accept: batchType } });
  expect(new Set(splitBatches(bytes).map(({ codec }) => codec))).toEqual(new Set(used));
});

test("kafkajs reads large records that were sent over HTTP only if the topic names a codec that it has", async () => {
  const { api, bootstrap } = await startCluster();
  const value = "x".repeat(2_000);
  const readWith = async (config: object) => {
    const { name, P } = await api.createTopic({ config });
    await api.append(P, [value], "?encoding=utf8");
    return node("kafkajs-first.cjs", [bootstrap, name]).succeeded();
  };
  expect(await readWith({})).toContain("ZSTD compression not implemented");
  expect(await readWith({ "compression.type": "gzip" })).toBe(`${value}\n`);
});
