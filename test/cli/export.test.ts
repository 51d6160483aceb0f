import { execFile } from "node:child_process";
import { once } from "node:events";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { useCli } from "./run.ts";

const { cluster, cli, env, spawnCli } = useCli();
const says = (text: string) => expect.stringContaining(text);

async function holding(...records) {
  const topic = await cluster.topic();
  await cluster.direct.produce(
    topic,
    records.map((record) => (typeof record === "string" ? { value: record } : record)),
  );
  return topic;
}

test("CSV has a column for each field, and numbers keep their digits", async () => {
  const topic = await holding(
    '{"id":9007199254740993,"note":"a;\\"b\\"\\nc"}',
    '{"id":1.10,"to":{"zip":"007"},"note":null}',
  );
  expect((await cli(`consume ${topic} -e -f csv`)).out).toBe(
    'id,note,to\n9007199254740993,"a;""b""\nc",\n1.10,,"{""zip"":""007""}"\n',
  );
  expect((await cli(`consume ${topic} -e -f tsv --columns _offset,to.zip --null NULL --bom`)).out).toBe(
    "\ufeff_offset\tto.zip\n0\tNULL\n1\t007\n",
  );
  expect((await cli(`consume ${topic} -e -o latest -f csv -d ; --columns a,b`)).out).toBe("a;b\n");
});

test("no exported cell or heading runs as a formula, and negative numbers stay numbers", async () => {
  const cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "-5", -1.5];
  const topic = await holding(...cells.map((cell) => ({ value: { "=h": cell } })));
  expect((await cli(`consume ${topic} -e -f csv`)).out).toBe(`'=h\n'=1+1\n'+A1\n'-2+3\n'@SUM(A1)\n"'\t=1"\n-5\n-1.5\n`);
  expect((await cli(`consume ${topic} -n 1 -f csv --keep-formulas`)).out).toBe("=h\n=1+1\n");
});

test("values that are not objects, and tombstones, still get a row", async () => {
  const timestamp = Date.now();
  const text = await holding({ key: "k", value: "plain", timestamp });
  expect((await cli(`consume ${text} -e -f csv`)).out).toBe(
    `_partition,_offset,_timestamp,_key,_value\n0,0,${new Date(timestamp).toJSON()},k,plain\n`,
  );
  const deleted = await holding({ key: "a", value: { n: 1 } }, { key: "a", value: null });
  expect((await cli(`consume ${deleted} -e -f csv`)).out).toBe("_key,n\na,1\na,\n");
});

test("a field that the header lacks stops the export rather than being left out", async () => {
  const topic = await holding(...Array(5_000).fill('{"a":1}'), '{"a":1,"b":2}');
  expect(await cli(`consume ${topic} -e -f csv`)).toMatchObject({
    code: 1,
    err: says('offset 5000 of partition 0 has a field "b"'),
  });
});

test("json, jsonl and whole print values as produce reads them", async () => {
  const topic = await holding('{\n "n": 1.10\n}', { key: "k", value: null }, { value: Uint8Array.of(255, 10) });
  expect((await cli(`consume ${topic} -n 2 -f json`)).out).toBe('[\n{"n": 1.10},\nnull\n]\n');
  expect((await cli(`consume ${topic} -e -o latest -f json`)).out).toBe("[]\n");
  expect((await cli(`consume ${topic} -n 1 -f jsonl`)).out).toBe('{"n": 1.10}\n');
  expect((await cli(`consume ${topic} -e -o 2 -f whole`)).bytes).toEqual(Buffer.of(255, 10));
  for (const format of ["json", "csv"])
    expect(await cli(`consume ${topic} -e -f ${format}`)).toMatchObject({ code: 1, err: says("offset 2") });
  expect(await cli(`consume ${topic} -e --bom`)).toMatchObject({ code: 2, err: says("needs --format csv or tsv") });
});

test.each(["\\x1f", "\\u001f", "\\037"])("-K %s and --null mean the same to both commands", async (written) => {
  const records = [
    { key: null, value: "a" },
    { key: "", value: "" },
    { key: "k", value: null },
    { key: null, value: null },
  ];
  const [from, to] = [await holding(...records), await cluster.topic()];
  const printed = await cli(`consume ${from} -e -K ${written} --null NULL`);
  expect(printed).toMatchObject({ out: "NULL\x1fa\n\x1f\nk\x1fNULL\nNULL\x1fNULL\n", err: "" });
  await cli(`produce ${to} -K ${written} --null NULL`, { stdin: printed.out });
  expect((await cluster.records(to)).map((it) => ({ key: it.keyText(), value: it.text() }))).toEqual(records);
});

test.each([
  [{ value: "v" }, "-K :", "--null TEXT"],
  [{ key: "a:b", value: "v" }, "-K :", "holds the separator"],
  [{ value: "NULL" }, "--null NULL", "the text of --null"],
  [{ key: "k", value: "a\nb" }, "-K :", "line break"],
])("%j with %s would not come back the same, and one warning says so", async (record, flags, warning) => {
  const { code, err } = await cli(`consume ${await holding(record, record)} -e ${flags}`);
  expect([code, err.split("\n")]).toEqual([0, [says(warning), ""]]);
});

test("on a quiet topic, it ends when head does", async () => {
  const script = `set -o pipefail; timeout -s KILL 25 "$0" --import tsx cli/main.ts consume ${await holding("a", "b")} | head -1`;
  const options = { env: { ...process.env, ...env() } };
  const result = await promisify(execFile)("bash", ["-c", script, process.execPath], options);
  expect(result).toEqual({ stdout: "a\n", stderr: "" });
});

test("on a quiet topic, it ends when a parent closes its socket", async () => {
  const { child, ended } = spawnCli(["consume", await holding("a")]);
  await once(child.stdout, "data");
  child.stdout.destroy();
  expect(await ended).toEqual({ code: 0, err: "" });
});
