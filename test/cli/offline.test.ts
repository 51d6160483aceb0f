import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { encodeBatch, joinBatches, stampBatch } from "../../shared/kafka/batch.ts";
import { buildIndexes } from "../../shared/kafka/indexes.ts";
import { codecs } from "../../shared/kafka/record.ts";
import { encodePack } from "../../shared/store/objects/packs.ts";
import { removeFolder, scratchFolder } from "../support/scratch.ts";
import { runCli } from "./run.ts";

const folder = scratchFolder();
afterAll(() => removeFolder(folder));

function save(name: string, bytes: Uint8Array) {
  writeFileSync(join(folder, name), bytes);
  return join(folder, name);
}

const batches = codecs.map((codec, at) => {
  const value = Buffer.from(`${codec}\x1b`.padEnd(at === 0 ? 5000 : 0, "."));
  const record = { key: null, value, headers: [{ key: "h", value: null }], timestamp: 1000 + at };
  return stampBatch(encodeBatch([record], { codec }), 100 + at, 3);
});
const log = joinBatches(batches);
const base = "00000000000000000100";

test("dump-log prints a segment and both its indexes", async () => {
  const { index, timeIndex } = buildIndexes(batches);
  const files = [save(`${base}.log`, log), save(`${base}.index`, index), save(`${base}.timeindex`, timeIndex)];
  const position = batches[0].bytes.length;
  const { code, out } = await runCli(["dump-log", ...files]);
  expect(code).toBe(0);
  expect(out).toContain(`baseOffset: 101 lastOffset: 101 count: 1 leaderEpoch: 3 position: ${position} size:`);
  expect(out).toContain("| offset: 104 timestamp: 1004 key: null headers: [h=null] value: zstd\\x1b\n");
  expect(out).toContain(`.index\noffset: 101 position: ${position}\n`);
  expect(out).toMatch(/timestamp: 1004 offset: 104\n$/);

  const lines = (await runCli(["dump-log", "--json", files[0]])).out.trim().split("\n");
  expect(lines.map((line) => JSON.parse(line))).toMatchObject(
    codecs.map((codec, at) => ({ codec, records: [{ offset: 100 + at }] })),
  );
});

test("dump-log prints each slice of a pack, even after a damaged one", async () => {
  const slices = [0, 1].map((partition) => ({ id: { topic: "t", topicId: "id", partition }, bytes: log }));
  const { bytes, positions } = encodePack("pack", slices);
  mkdirSync(join(folder, "packs"));
  const whole = await runCli(["dump-log", save("packs/whole", bytes)]);
  expect([whole.code, whole.out.match(/^topicId: id partition: 1 /gm).length]).toEqual([0, codecs.length]);
  const damaged = await runCli([
    "dump-log",
    save("packs/damaged", Buffer.from(bytes).fill(9, positions[0] + 30, positions[0] + 31)),
  ]);
  expect([damaged.code, damaged.out.match(/partition: \d/g)]).toEqual([1, codecs.map(() => "partition: 1")]);
  expect(damaged.err).toContain(`at byte ${positions[0]}`);
  for (const length of [2, 20, positions[1]])
    expect((await runCli(["dump-log", save("packs/cut", bytes.subarray(0, length))])).code).toBe(1);
});

test("dump-log prints what comes before damage, says where it is, and goes on to the next file", async () => {
  const last = log.length - batches[4].bytes.length;
  const flipped = Buffer.from(log).fill(log.at(-1) ^ 1, log.length - 1);
  const files = [
    save("flipped.log", flipped),
    save("cut.log", log.subarray(0, -3)),
    save("text.log", Buffer.from("GET / HTTP/1.1 200 OK\n")),
  ];
  const { code, out, err } = await runCli([
    "dump-log",
    "--no-records",
    ...files,
    save("renamed.index", log),
    "missing.log",
  ]);
  expect(code).toBe(1);
  expect(out.match(/baseOffset/g)).toHaveLength(8);
  expect(err.split("\n")).toEqual([
    `${files[0]}: at byte ${last}: The batch fails its CRC check`,
    expect.stringContaining(`at byte ${last}: The batch is cut short`),
    expect.stringContaining("only Kafka's v2 record batches"),
    expect.stringContaining("20-digit offset"),
    "missing.log: no such file or directory",
    "error: 5 of 5 files could not be read to the end.",
    "",
  ]);
});

test("the demo fails a leader and reads back every acknowledged record", async () => {
  const { code, out } = await runCli("demo --seconds 0");
  const [, failed] = /Broker (\d)'s storage fails/.exec(out);
  const [, elected] = /Broker (\d) is elected/.exec(out);
  expect(elected).not.toBe(failed);
  expect(out).toMatch(/\n([1-9]\d*) records acknowledged, \1 read back: 0 lost or moved, 0 doubled.\n$/);
  expect(code).toBe(0);
});
