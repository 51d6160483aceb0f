import { once } from "node:events";
import { PassThrough } from "node:stream";
import { expect, test } from "vitest";
import { numbers, patiently } from "../client/cluster.ts";
import { useCli } from "./run.ts";

const { cluster, cli, file, spawnCli } = useCli();
const pairs = async (topic: string) =>
  (await cluster.records(topic)).map((record) => [record.keyText(), record.text()]);

test("lines are stored as text, and print as they were produced", async () => {
  const topic = await cluster.topic();
  const text = 'plain\n\n  {"n": 1.10}\t\nnull\n"quoted"\n\x1b[31mé\n';
  expect(await cli(["produce", topic, file(text)])).toMatchObject({ code: 0, out: `Stored 6 records in ${topic}.\n` });
  expect(await cli(`consume ${topic} --exit`)).toMatchObject({ code: 0, out: text, err: "" });
  expect((await cli(`consume ${topic} --from 3 -n 1`)).out).toBe("null\n");
  expect((await cli(`consume ${topic} --from 1h -e`)).out).toBe(text);
  expect((await cli(`consume ${topic} --from 2999-01-01 -e`)).out).toBe("");
  expect(await cli(`consume ${topic} --from 7`)).toMatchObject({
    code: 1,
    err: "error: Offset 7 is past the end, which is 6.\n",
  });
});

test("a key comes from a field, with all its digits, or from before a separator", async () => {
  const topic = await cluster.topic();
  const lines = ['{"user":{"id":9007199254740993}}', '{"user": {"id": "\\u00e9"}}', '{"user.id":true}'];
  await cli(`produce ${topic} --key-field user.id`, { stdin: lines.join("\r\n\r\n") });
  await cli(["produce", topic, "-K", "\\t", "--null", ""], { stdin: "a\tb\tc\n\ngone\t\n" });
  expect(await pairs(topic)).toEqual([
    ["9007199254740993", lines[0]],
    ["é", lines[1]],
    ["true", lines[2]],
    ["a", "b\tc"],
    ["gone", null],
  ]);
  expect((await cli(`consume ${topic} -e -o 3 -K = --null NULL`)).out).toBe("a=b\tc\ngone=NULL\n");
});

test.each([
  ["--key-field id", '{"id":1}\n\n{"di":2}\n', 'line 3: it has no field "id"'],
  ["--key-field id", '{"id":1}\n{"id":null}\n', 'line 2: the field "id" must be'],
  ["--format jsonl", '1\n{"a":}\n', "line 2: it is not the JSON"],
  ["-K :", "a:1\nb\n", 'line 2: it has no ":"'],
  ["--format records", '{"value":1}\n{"vaule":1}\n', 'line 2: a record has no field "vaule"'],
  ["--format records", '{"value":1}\n{"value":"$","encoding":"base64"}\n', 'line 2: "value" is not base64'],
  ["--format text", `a\n${"x".repeat(1_100_000)}\n`, "line 2: The record has 1100000 bytes"],
])("with %s, a bad line stops a file before it starts and a pipe just before the line", async (flags, text, fault) => {
  const topic = await cluster.topic();
  const fromFile = await cli(["produce", topic, file(text), ...flags.split(" ")]);
  expect(fromFile).toMatchObject({ code: 1, err: expect.stringContaining(fault) });
  expect(fromFile.err).toMatch(/\nNothing was stored.\n$/);
  expect(await cluster.records(topic)).toEqual([]);

  const fromPipe = await cli(`produce ${topic} ${flags}`, { stdin: text });
  expect(fromPipe).toMatchObject({ code: 1, err: expect.stringContaining(fault) });
  expect(fromPipe.err).toMatch(/\nEverything up to line 1 is stored.\n$/);
  expect(await cluster.records(topic)).toHaveLength(1);
});

test("consume --json into produce copies every record exactly", async () => {
  const [from, to] = [await cluster.topic({ partitions: 2 }), await cluster.topic({ partitions: 2 })];
  const binary = Uint8Array.of(0xff, 0, 10);
  const headers = [
    { key: "h", value: "1" },
    { key: "h", value: null },
  ];
  const values = ['{"n": 9007199254740993}', '"text"', "null", "", " 1", "[\n1]", "\ufeff1", "a\r\nb", null, binary];
  await cluster.direct.produce(from, [
    ...values.map((value, at) => ({ key: `k${at}`, value, headers, timestamp: Date.now() - at })),
    { key: binary, value: "1" },
    { key: "", value: "1", headers: [{ key: "__proto__", value: binary }] },
  ]);
  for (const partition of [0, 1]) await cluster.direct.append(from, partition, [{ value: "keyless" }]);

  const { out } = await cli(`consume ${from} --exit --json`);
  expect(out).toContain('"key":"k0","value":{"n": 9007199254740993},');
  expect((await cli(`produce ${to} --json`, { stdin: out })).json()).toEqual({ topic: to, records: 14 });
  const contents = async (topic: string) => (await cluster.records(topic)).map((record) => ({ ...record, topic: "" }));
  expect(await contents(to)).toEqual(await contents(from));
});

test("records are known in any field order, and never taken for text without a word", async () => {
  const topic = await cluster.topic();
  const sorted = '{"headers": [], "key": "k", "offset": 3, "timestamp": 5, "value": 1}';
  const titled = await cli(["produce", topic, file(`# exported\n${sorted}`)]);
  expect(titled).toMatchObject({ code: 1, err: expect.stringContaining("line 2: it looks like") });
  await cli(`produce ${topic}`, { stdin: sorted });
  await cli(`produce ${topic} --format text`, { stdin: sorted });
  await cli(`produce ${topic}`, { stdin: '{"key":"k","value":1}' });
  expect(await pairs(topic)).toEqual([
    ["k", "1"],
    [null, sorted],
    [null, '{"key":"k","value":1}'],
  ]);
});

test("control characters are escaped on a terminal, and only there", async () => {
  const topic = await cluster.topic();
  const hostile = "\x1b]0;title\x07\u009b\u202e\n\t";
  await cluster.direct.produce(topic, [{ key: "\r", value: hostile }, { value: Uint8Array.of(0x9b, 65) }]);
  const raw = Buffer.concat([Buffer.from(`${hostile}\n`), Uint8Array.of(0x9b, 65, 10)]);
  expect((await cli(`consume ${topic} -e`)).bytes).toEqual(raw);
  const shown = await cli(`consume ${topic} -e -K :`, { terminal: true });
  expect(shown.out).toBe("\\r:\\x1b]0;title\\x07\\u009b\\u202e\\n\t\n:\\x9bA\n");
  const json = await cli(`consume ${topic} -n 1 --json`, { terminal: true });
  expect(json.out).toMatch(/^[ -~]+\n$/);
  expect(json.json().value).toBe(hostile);
});

test("a line from a slow pipe is stored without waiting for the next", async () => {
  const topic = await cluster.topic();
  const stdin = new PassThrough();
  const running = cli(`produce ${topic}`, { stdin });
  stdin.write("a\nb");
  await expect.poll(() => cluster.values(topic), patiently).toEqual(["a"]);
  stdin.end("c");
  expect((await running).code).toBe(0);
  expect(await cluster.values(topic)).toEqual(["a", "bc"]);
});

test("a group goes on after what it printed", async () => {
  const topic = await cluster.filled(5);
  expect((await cli(`consume ${topic} -g printers -n 2`)).out).toBe("0\n1\n");
  expect((await cli(`consume ${topic} -g printers --exit`)).out).toBe("2\n3\n4\n");
  expect(await cli(`consume ${topic} -g printers --exit`)).toMatchObject({ code: 0, out: "" });
  expect(await cli(`consume ${topic} -g printers --from 1`)).toMatchObject({
    code: 2,
    err: expect.stringContaining("groups reset"),
  });
});

test("a closed pipe ends it quietly, and a group does not commit what was not taken", async () => {
  const topic = await cluster.topic();
  await cluster.direct.produce(
    topic,
    numbers(900).map((value) => ({ value: value.padEnd(2000) })),
  );
  const { child, ended } = spawnCli(["consume", topic, "--group", "head"]);
  await once(child.stdout, "readable");
  child.stdout.destroy();
  expect(await ended).toEqual({ code: 0, err: "" });
  expect(await cluster.direct.admin.describeGroup("head")).toMatchObject({ members: [], offsets: [{ offset: 0 }] });
});

test("--key on a server that needs none is taken for a mistake", async () => {
  const topic = await cluster.topic();
  const warned = { code: 0, err: expect.stringMatching(/^warning: --key is an API key.*--record-key/) };
  expect(await cli(`produce ${topic} --key 4242`, { stdin: "a" })).toMatchObject(warned);
  expect(await cli(`produce ${topic} --api-key 4242`, { stdin: "a" })).toMatchObject({ code: 0, err: "" });
});
