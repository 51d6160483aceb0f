import { expect, test } from "vitest";
import { partitionForKey } from "../../client/index.ts";
import { numbers } from "../client/cluster.ts";
import { useCli } from "./run.ts";

const { cluster, cli } = useCli();
const says = (text: string) => expect.stringContaining(text);
const sorted = async (command: string) => (await cli(command)).out.split("\n").filter(Boolean).sort().join("");

test("get prints a key's latest value or its history, and says when it was deleted", async () => {
  const topic = await cluster.topic({ partitions: 3 });
  await cli(`produce ${topic} -K : --null NULL`, { stdin: "a:1\nb:2\na:3\nb:NULL\n" });
  expect(await cli(`get ${topic} a`)).toMatchObject({ code: 0, out: "3\n", err: "" });
  expect((await cli(`get ${topic} a --history -f json`)).json()).toEqual([3, 1]);
  expect(await cli(`get ${topic} b`)).toMatchObject({ code: 0, out: "\n", err: says("by a tombstone at offset") });
  expect((await cli(`get ${topic} b --json`)).json()).toMatchObject({ topic, key: "b", value: null });
  expect((await cli(`get ${topic} b --history --null NULL`)).out).toBe("NULL\n2\n");
});

test("a key in another partition than its own is found on request", async () => {
  const topic = await cluster.topic({ partitions: 2 });
  const other = 1 - partitionForKey(Buffer.from("k"), 2);
  await cli(`produce ${topic} -k k -p ${other}`, { stdin: numbers(150).join("\n") });
  expect(await cli(`get ${topic} k`)).toMatchObject({ code: 1, out: "", err: says("--partition all") });
  expect((await cli(`get ${topic} k -p all`)).out).toBe("149\n");
  expect((await cli(`get ${topic} k -p ${other} --history`)).out).toBe(`${numbers(150).reverse().join("\n")}\n`);
});

test("--last and --until choose among all partitions, and end by themselves", async () => {
  const topic = await cluster.topic({ partitions: 3 });
  const records = [0, 1, 1, 0, 1, 1].map((partition, at) => ({ partition, value: `${at}`, timestamp: at * 60_000 }));
  await cluster.direct.produce(topic, records);
  for (const [flags, values] of Object.entries({
    "--last 3": "345",
    "--last 99": "012345",
    "--last 1 -p 0": "3",
    "--until 1": "01",
    "--until 0": "",
    "--until 99": "012345",
    "--from 1970-01-01T00:01Z --until 1970-01-01T00:04Z": "123",
    "--last 2 --until 1970-01-01T00:04Z": "23",
  })) {
    expect([flags, await sorted(`consume ${topic} ${flags}`)]).toEqual([flags, values]);
  }
  for (const flags of ["--last 1 --from 0", "--last 1 -g g", "--until 1 -g g", "--from 2 --until 1"])
    expect((await cli(`consume ${topic} ${flags}`)).code).toBe(2);
  expect((await cli(`consume ${topic} --until 1767225600`)).err).toContain("Give --until a time");
});

test("--last goes back over many pages, and no further than the log's start", async () => {
  const topic = await cluster.filled(5_000);
  expect((await cli(`consume ${topic} --last 4500`)).out).toBe(`${numbers(4_500, 500).join("\n")}\n`);
  await cluster.direct.admin.deleteRecords(topic, 0, 4_998);
  expect(await cli(`consume ${topic} --last 5`)).toMatchObject({ out: "4998\n4999\n", err: "" });
  expect(await cli(`consume ${topic} --until 7 --isolation read_uncommitted`)).toMatchObject({ code: 0, out: "" });
});
