import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { decodeRecords, encodeBatch, splitBatches } from "../../../shared/kafka/batch.ts";
import { codecs } from "../../../shared/kafka/record.ts";
import { type Api, assertProblem, batchType, range } from "../api.ts";

const ndjson = { "content-type": "application/x-ndjson" };
const base64 = (bytes) => Buffer.from(bytes).toString("base64");

export const batchOf = (values: readonly (string | Buffer)[], codec = "uncompressed", headers = []) =>
  encodeBatch(
    values.map((value, index) => ({ key: null, value: Buffer.from(value), headers, timestamp: 1000 + index })),
    { codec },
  ).bytes;

export function formatTests(api: Api) {
  test.each([
    ["an envelope", '{"records": [{"value": 1}, {"value": "é"}]}', {}],
    [
      "a bare list, as curl labels it",
      '[{"value":1},{"value":"é"}]',
      { "content-type": "application/x-www-form-urlencoded" },
    ],
    ["a byte order mark and CRLF", '\ufeff[\r\n\t{"value": 1},\r\n\t{"value": "é"}\r\n]\r\n', {}],
    ["escaped names and nulls", '[{"\\u0076alue":1,"key":null,"headers":null,"timestamp":null},{"value":"é"}]', {}],
    ["lines", '{"value":1}\n{"value":"é"}', ndjson],
    [
      "untidy lines",
      '\ufeff\r\n{"value":1} \r\n \r\n\r\n{"value":"é"}\r\n\r\n',
      { "Content-Type": "Application/X-NDJSON; charset=UTF-8" },
    ],
    ["gzip", gzipSync('{"value":1}\n{"value":"é"}\n'), { ...ndjson, "Content-Encoding": "GZIP" }],
  ])("a body may be %s", async (_name, body, headers) => {
    const { P } = await api.createTopic();
    await api.ok("POST", `${P}/records`, undefined, { body: Buffer.from(body), headers });
    expect(await api.values(P, "&encoding=utf8")).toEqual(["1", '"é"']);
  });

  test("a JSON value keeps its source text", async () => {
    const { P } = await api.createTopic();
    const sources = [
      "9007199254740993",
      "1.10",
      "-0",
      "1E400",
      '"\\u00e9\\/"',
      '{ "b":1,\n"a":[ ], "b":2,"__proto__":3 }',
      '"null"',
    ];
    const body = `[${sources.map((source) => `{"value" : ${source} }`).join()}]`;
    await api.ok("POST", `${P}/records`, undefined, { body });
    expect(await api.values(P, "&encoding=utf8")).toEqual(sources);
    const { text } = await api.send("GET", `${P}/records`);
    for (const source of sources) expect(text).toContain(`"value":${source},`);
  });

  test("headers keep their order, repeats and nulls, and times may be ISO 8601", async () => {
    const { P } = await api.createTopic();
    const headers = [
      { key: "b", value: "1" },
      { key: "", value: null },
      { key: "b", value: "" },
    ];
    const asObject = '{"value":null,"key":"","timestamp":0,"headers":{"b":"1","2":null,"__proto__":"x","b":"3"}}';
    const body = `[${JSON.stringify({ value: 1, headers, timestamp: "2026-01-01T01:00:00.5+01:00" })},${asObject}]`;
    await api.ok("POST", `${P}/records`, undefined, { body });
    const pairs = [
      ["b", "1"],
      ["2", null],
      ["__proto__", "x"],
      ["b", "3"],
    ];
    expect(await api.readAll(P)).toEqual([
      { offset: 0, timestamp: 1767225600500, key: null, value: 1, headers },
      { offset: 1, timestamp: 0, key: "", value: null, headers: pairs.map(([key, value]) => ({ key, value })) },
    ]);
  });

  test("a record that does not fit the encoding comes back in base64, and can be sent on as it is", async () => {
    const [from, to] = [await api.createTopic(), await api.createTopic()];
    const notText = base64([0xff, 0]);
    const records = [
      ...["[1]", "plain", "null", "", "\ufeff1", "1 2"].map((text) => ({ value: base64(text) })),
      { value: notText },
      { key: notText, value: base64("1") },
      { value: null, headers: { h: notText } },
    ];
    await api.ok("POST", `${from.P}/records?encoding=base64`, records);
    const original = await api.readAll(from.P, "&encoding=base64");
    for (const [encoding, fitting] of [
      ["json", 1],
      ["utf8", 6],
      ["base64", 9],
    ]) {
      const fetched = await api.readAll(from.P, `&encoding=${encoding}`);
      expect(fetched.map((record) => record.encoding)).toEqual(
        range(9).map((n) => (n < fitting ? undefined : "base64")),
      );
      const { baseOffset } = await api.ok("POST", `${to.P}/records?encoding=${encoding}`, fetched);
      const copy = await api.get(`${to.P}/records?encoding=base64&offset=${baseOffset}`);
      expect(copy.records.map((record) => ({ ...record, offset: record.offset - baseOffset }))).toEqual(original);
    }
  });

  const sendBatches = (P, body) => api.send("POST", `${P}/records`, { body, headers: { "content-type": batchType } });
  const fetchBatches = (P, query = "") => api.send("GET", `${P}/records${query}`, { headers: { accept: batchType } });

  test("Kafka batches go in and out in every codec, without being recompressed", async () => {
    const { P } = await api.createTopic({ config: { "retention.ms": -1 } });
    await api.append(P, ["first"]);
    const sent = codecs.map((codec) => batchOf([`${codec} 0`, `${codec} 1`], codec));
    expect((await sendBatches(P, Buffer.concat(sent))).body).toMatchObject({ baseOffset: 1, count: 10 });
    for (const _stage of ["active", "sealed"]) {
      const { bytes, headers } = await fetchBatches(P, "?offset=2");
      expect(
        ["content-type", "cairnlog-start-offset", "cairnlog-next-offset"].map((name) => headers.get(name)),
      ).toEqual([batchType, "2", "11"]);
      const batches = splitBatches(bytes);
      expect(batches.map((batch) => batch.baseOffset)).toEqual([1, 3, 5, 7, 9]);
      // Only the offset and the epoch, which come before the magic byte, are the log's to set.
      expect(batches.map((batch) => base64(batch.bytes.subarray(16)))).toEqual(
        sent.map((one) => base64(one.subarray(16))),
      );
      await api.maintain(P);
    }
    expect((await api.values(P, "&encoding=utf8")).slice(1)).toEqual(
      codecs.flatMap((codec) => [`${codec} 0`, `${codec} 1`]),
    );
  });

  test.each(codecs)("compression.type=%s is applied to JSON and to batches", async (codec) => {
    const { P } = await api.createTopic({ config: { "compression.type": codec } });
    await api.append(P, [1]);
    await sendBatches(P, batchOf(["2"], codec === "gzip" ? "lz4" : "gzip"));
    const batches = splitBatches((await fetchBatches(P)).bytes);
    expect(batches.map((batch) => batch.codec)).toEqual([codec, codec]);
    expect(decodeRecords(batches[1])).toMatchObject([{ offset: 1, timestamp: 1000 }]);
    expect(await api.values(P)).toEqual([1, 2]);
  });

  test("a batch that is damaged, cut short or sent to the topic route is refused", async () => {
    const { T, P } = await api.createTopic();
    const good = Buffer.from(batchOf(["a", "b"]));
    const flipped = Buffer.from(good).fill(0x55, good.length - 2, good.length - 1);
    assertProblem(await sendBatches(P, Buffer.concat([good, flipped])), 400, "CORRUPT_MESSAGE", /CRC/i);
    assertProblem(await sendBatches(P, good.subarray(0, -1)), 400, "CORRUPT_MESSAGE");
    assertProblem(await sendBatches(T, good), 400, "INVALID_REQUEST", /partition/);
    expect((await api.get(P)).logEndOffset).toBe(0);
  });

  test("LogAppendTime replaces the sender's times", async () => {
    const { P, created } = await api.createTopic({ config: { "message.timestamp.type": "LogAppendTime" } });
    await api.ok("POST", `${P}/records`, { value: 1, timestamp: 5 });
    await sendBatches(P, batchOf(["2"], "zstd"));
    const times = (await api.readAll(P)).map(({ timestamp }) => timestamp >= created.createdAt);
    expect(times).toEqual([true, true]);
  });
}
