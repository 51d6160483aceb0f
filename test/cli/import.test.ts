import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readJsonValues } from "../../cli/import/json-values.ts";
import { tableReader } from "../../cli/import/table.ts";
import { useCli } from "./run.ts";

const { cluster, cli, file } = useCli();
const says = (text: string) => expect.stringContaining(text);

async function produce(content: string | Buffer, flags: string, name?: string) {
  const topic = await cluster.topic();
  const result = await cli(["produce", topic, file(content, name), ...flags.split(" ").filter(Boolean)]);
  const records = await cluster.records(topic);
  return { ...result, topic, records, values: () => records.map((record) => record.text()) };
}

async function inBlocks(reader, bytes: Buffer, blockBytes: number) {
  const blocks = [];
  for (let at = 0; at < bytes.length; at += blockBytes) blocks.push(bytes.subarray(at, at + blockBytes));
  const items = [];
  for await (const some of reader(Readable.from(blocks))) items.push(...some);
  return items;
}

const saving = {
  blockBytes: fc.integer({ min: 1, max: 40 }),
  save: fc.constantFrom(
    (text: string) => Buffer.from(text),
    (text: string) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`),
    (text: string) => Buffer.from(`\ufeff${text}`, "utf16le"),
  ),
};

test("a file from Excel gives a record for each row, and its cells stay text", async () => {
  const text = '\ufeffID;Zip;Note\r\n9007199254740993;00123;"a;""b""\nc"\r\n;;\r\n\r\n2;;5" nail, 1,5\r\n';
  const { code, err, records, values } = await produce(text, "-f csv --key-field id");
  expect([code, err, ...records.map((record) => record.keyText())]).toEqual([0, "", "9007199254740993", "2"]);
  expect(values()).toEqual([
    '{"ID":"9007199254740993","Zip":"00123","Note":"a;\\"b\\"\\nc"}',
    '{"ID":"2","Zip":"","Note":"5\\" nail, 1,5"}',
  ]);
});

test.each([
  ["a\tb, c\n1\t2\n", "-f tsv", '{"a":"1","b, c":"2"}'],
  ['a,b\r1,"x\ny"\r', "-f csv", '{"a":"1","b":"x\\ny"}'],
  ['{"value":1,"timestamp":"1767225600000"}', "-f records", "1"],
  ["sep=;\na;b,c\n1;2", "-f csv", '{"a":"1","b,c":"2"}'],
  ["a;b,c\n1;2", "-f csv -d ;", '{"a":"1","b,c":"2"}'],
  ['a, b\n1, "2, 3"\n', "-f csv", '{"a":"1","b":"2, 3"}'],
  ["a,b,\n1,2,\n", "-f csv", '{"a":"1","b":"2"}'],
  ['Title; "draft\n\na,b\n1,2\n', "-f csv --header-line 3", '{"a":"1","b":"2"}'],
  ["a,2026\n1,2\n", "-f csv --header-line 1", '{"a":"1","2026":"2"}'],
  ["1,2\n", "-f csv --header-line 0 --columns a,b", '{"a":"1","b":"2"}'],
  [",a,b\n0,1,2\n", "-f csv --columns b", '{"b":"2"}'],
  ["a,b\n1,2\na,b\n", "-f csv", '{"a":"1","b":"2"}'],
  ["__proto__,b\n1,NULL\n", "-f csv --null NULL", '{"__proto__":"1","b":null}'],
  ["a,b,c,d\n1.10,TRUE,,[ 1 ]\n", "-f csv --json-columns a,b,c,d", '{"a":1.10,"b":true,"c":null,"d":[1]}'],
  ["a;b\n-12,50;1,5\n", "-f csv --json-columns a --decimal-comma", '{"a":-12.50,"b":"1,5"}'],
  ['[\n  {\n    "id": 1.10,\n    "a": "b  c"\n  }\n]\n', "--key-field id", '{"id":1.10,"a":"b  c"}'],
  ["[null]", "-f json -k a", null],
])("%j with %s", async (text, flags, value) => {
  const { code, values } = await produce(text, flags);
  expect([code, ...values()]).toEqual([0, value]);
});

test.each([
  [
    "a;b,c\n1;2\n",
    "-f csv",
    "line 1: it is not clear what separates the cells. Say --delimiter ',' or --delimiter ';'",
  ],
  ["17,Ann\n18,Bo\n", "-f csv", 'line 1: "17" does not look like a column'],
  ["Orders\na;b\n1;2\n", "-f csv", "line 2: it has 2 cells, for 1 column"],
  ["Orders;\na;b\n1;2\n", "-f csv", "line 2: column 2 has no name"],
  ["a,a\n1,2\n", "-f csv", 'line 1: the header has "a" twice'],
  ['a,b\n1,"x\ny"\n3\n', "-f csv", "line 4: it has 1 cell, for 2 columns"],
  ['a,b\n1,2\n3,"x\n4,y\n', "-f csv", "line 3: a quote opens a cell"],
  ['a,b\n1,"x\n2,5" nail\n', "-f csv", "line 2: a quote opens a cell"],
  ["a,b\n1,2\n,3\n", "-f csv --key-field a", 'line 3: its key, in the column "a", is empty'],
  ["a,b\n007,2\n", "-f csv --json-columns a", 'line 2: "007" in the column "a" is not JSON'],
  ["a;b\n1.234;2\n", "-f csv --json-columns a --decimal-comma", 'line 2: "1.234"'],
  ["a,b\n1,2\n", "-f csv --columns c", 'no column "c"'],
  ["[\n1,\n2,\n]", "-f json", "line 4: it is not valid JSON"],
  ["[1,\n2", "-f json", "line 2: the input ends before its array is closed"],
  ["[1 2]", "-f json", "expected a comma"],
  ['[{"id":1},{"di":2}]', "-f json --key-field id", 'record 2, on line 1: it has no field "id"'],
  [Buffer.from('[\n"café"]', "latin1"), "-f json", "line 2: it is not valid UTF-8"],
  ["[\n1]", "-f jsonl", "use --format json"],
  ['{"t":"2026-01-31 09:00"}', "--timestamp-field t", "--timestamp-zone"],
  ['{"t":"01/02/2026"}', "--timestamp-field t", "neither a number nor in ISO 8601"],
  ['{"t":1767225600000000000}', "--timestamp-field t", "--timestamp-unit"],
])("%j with %s is refused whole", async (text, flags, fault) => {
  expect(await produce(text, flags)).toMatchObject({ code: 1, err: says(fault), records: [] });
});

test.each([
  ["-f whole", ""],
  ["-f json", '["'],
  ["-f csv", 'a\n"'],
])("with %s, an item that never ends is given up on", async (flags, opening) => {
  function* endless() {
    yield Buffer.from(opening);
    for (;;) yield Buffer.from(`${"x".repeat(1_000_000)}${flags === "-f csv" ? "\n" : ""}`);
  }
  const result = await cli(`produce ${await cluster.topic()} ${flags}`, { stdin: Readable.from(endless()) });
  expect(result).toMatchObject({ code: 1, err: says("is longer than") });
});

test.each(["-d ;", "-f csv -K :", "-f whole --key-field a", "-f csv --header-line 0", "--timestamp-unit s"])(
  "%s is a mistake in the command line",
  async (flags) => expect(await produce("a", flags)).toMatchObject({ code: 2, err: says("need"), records: [] }),
);

test.each([
  ["a;b\n1;2\n", "orders.CSV", "--format csv"],
  ["a\tb\n1\t2\n", "orders.tsv", "--format tsv"],
  ['[{"a":1},\n{"a":2}]\n', undefined, "--format json"],
  ['{\n"a":1}\n', undefined, "--format json"],
  ["\x12\x01a\n\x01b\n", undefined, "--format whole"],
])("%j with no format is stored as lines, with one warning", async (text, name, advice) => {
  const { code, err, values } = await produce(text, "", name);
  expect([code, err.split("\n"), values().length]).toEqual([0, [says(advice), ""], 2]);
  expect((await produce(text, "-f text", name)).err).toBe("");
});

test("a log whose lines begin with a bracket gets no warning", async () => {
  expect(await produce("[12:00] up\n[INFO] \x1b[1mok\n", "")).toMatchObject({ code: 0, err: "" });
});

test("whole keeps every byte, there and back", async () => {
  const bytes = Buffer.from("fffe0a0d0a00ff", "hex");
  const { topic, records } = await produce(bytes, "-f whole -k logo");
  expect(records.map((record) => record.keyText())).toEqual(["logo"]);
  expect((await cli(`consume ${topic} -e -f whole`)).bytes).toEqual(bytes);
  expect(await produce("", "-f whole")).toMatchObject({ code: 0, err: says("is empty") });
});

test.each([
  ["1767225600123", "", 1767225600123, ""],
  ['"1767225600123"', "", 1767225600123, ""],
  ['"2026-01-01T01:00+01:00"', "--timestamp-zone +05:00", 1767225600000, ""],
  ['"2026-01-01 01:00:00"', "--timestamp-zone +01:00", 1767225600000, ""],
  ['"2026-01-01"', "--timestamp-zone UTC", 1767225600000, ""],
  ["1767225600.5", "--timestamp-unit s", 1767225600500, ""],
  ["1767225600123999999", "--timestamp-unit ns", 1767225600123, ""],
  ["1767225600", "", 1767225600, says("looks like seconds")],
  ["1767225600123456", "", 1767225600123456, says("looks like microseconds")],
])("the timestamp %s with the flags %j", async (written, flags, timestamp, err) => {
  const result = await produce(`{"at":{"t":${written}}}`, `--timestamp-field at.t ${flags}`);
  expect(result).toMatchObject({ code: 0, err, records: [{ timestamp }] });
});

test.each(["csv", "tsv"])("a table exported as %s and imported with the same flags is the same", async (format) => {
  const values = ['{"id":"007","n":1.10,"note":"=a;\\"b\\"\\n\\tc"}', '{"id":"","n":{"a":[1]},"note":null}'];
  const { topic } = await produce(values.join("\n"), "-f jsonl");
  const { out } = await cli(`consume ${topic} -e -f ${format} --null NULL --bom --keep-formulas`);
  expect((await produce(out, `-f ${format} --null NULL --json-columns n`)).values()).toEqual(values);
});

test("however JSON is laid out, saved and cut into blocks, it gives the same values", async () => {
  const object = fc.jsonValue({ maxDepth: 2, stringUnit: "binary" }).filter((value) => !Array.isArray(value));
  const layout = { values: fc.array(object, { maxLength: 4 }), indent: fc.constantFrom(0, 2), inArray: fc.boolean() };
  const property = fc.asyncProperty(fc.record({ ...saving, ...layout }), async ({ values, indent, ...how }) => {
    const text = (how.inArray ? [values] : values).map((it) => `${JSON.stringify(it, null, indent)}\n`).join("");
    const items = await inBlocks(readJsonValues, how.save(text), how.blockBytes);
    expect(items.map(({ content }) => content)).toEqual(values.map((value) => JSON.stringify(value)));
  });
  await fc.assert(property, { seed: 7, numRuns: 300 });
});

test("however a table is saved and cut into blocks, it gives the same rows", async () => {
  const cell = fc.string({ unit: fc.constantFrom("é", " ", '"', ",", ";", "\t", "\n"), maxLength: 4 });
  const layout = { cells: fc.array(cell, { maxLength: 4 }), delimiter: fc.constantFrom(",", ";", "\t", "|") };
  const property = fc.asyncProperty(fc.record({ ...saving, ...layout }), async ({ cells, delimiter, ...how }) => {
    const rows = cells.map((b, a) => `${a}${delimiter}"${b.replaceAll('"', '""')}"`);
    const bytes = how.save([`a${delimiter}b`, ...rows].join("\n"));
    const items = await inBlocks(tableReader("csv", {}, expect.fail), bytes, how.blockBytes);
    expect(items.map(({ content }) => JSON.parse(content))).toEqual(cells.map((b, a) => ({ a: `${a}`, b })));
  });
  await fc.assert(property, { seed: 7, numRuns: 300 });
});
