import { randomBytes } from "node:crypto";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { type Api, assertProblem, batchType, range } from "../api.ts";
import { batchOf } from "./formats.ts";

const mebibyte = 1024 * 1024;
const roomy = { config: { "max.message.bytes": 3 * mebibyte } };

export function limitTests(api: Api) {
  /** Fetches, and checks that Lambda could return the answer either as a JSON string or in base64. */
  async function fetchWithinLambda(path) {
    const { status, text, bytes, body } = await api.send("GET", path);
    expect(status).toBe(200);
    expect(Math.max(Buffer.byteLength(JSON.stringify(text)), (bytes.length * 4) / 3)).toBeLessThan(6_000_000);
    return body;
  }

  test("each limit is named by its refusal, and nothing is written", async () => {
    const { P } = await api.createTopic();
    const send = (body, headers = {}, query = "") => api.send("POST", `${P}/records${query}`, { body, headers });
    const padded = (bytes) => '{"value":1}'.padEnd(bytes);
    const refusals = [
      [await send(padded(4 * mebibyte + 1)), /4 MiB/],
      [await send(gzipSync(padded(5 * mebibyte)), { "content-encoding": "gzip" }), /decompressed.*4 MiB/],
      [await send(padded(512 * 1024 + 1), {}, "?acks=0"), /512 KiB/],
      [await send(JSON.stringify(range(10_001).map((value) => ({ value })))), /10000 records/],
      [
        await send(JSON.stringify([{ value: 1 }, { value: "x".repeat(mebibyte) }])),
        /records\[1\].*max\.message\.bytes/,
      ],
    ];
    for (const [answer, detail] of refusals)
      expect(assertProblem(answer, 413, "MESSAGE_TOO_LARGE", detail).written).toBe("no");
    const nested = (depth) => `{"value":${"[".repeat(depth)}${"]".repeat(depth)}}`;
    assertProblem(await send(nested(201)), 400, "INVALID_REQUEST", /200/);
    assertProblem(await api.send("POST", "/v1/topics", { body: nested(100_000) }), 400, "INVALID_REQUEST", /200/);
    expect((await api.get(P)).logEndOffset).toBe(0);

    expect((await send(nested(200))).status).toBe(200);
    expect((await send(padded(4 * mebibyte))).status).toBe(200);
    expect((await api.append(P, range(10_000))).count).toBe(10_000);
    expect((await api.get(`${P}/records?maxRecords=1`)).records[0].encoding).toBeUndefined();
  });

  test("a batch may not outgrow the stored limit in the topic's codec", async () => {
    const { P } = await api.createTopic({ config: { "compression.type": "uncompressed" } });
    const send = (count, query = "") =>
      api.send("POST", `${P}/records${query}`, {
        body: batchOf(
          range(count).map(() => Buffer.alloc(mebibyte)),
          "gzip",
        ),
        headers: { "content-type": batchType },
      });
    assertProblem(await send(5), 413, "MESSAGE_TOO_LARGE", /4 MiB/);
    expect(assertProblem(await send(1, "?acks=0"), 413, "MESSAGE_TOO_LARGE", /acks=0/).written).toBe("no");
  });

  test("the largest acks=0 request passes through the queue", async () => {
    const { P } = await api.createTopic({ config: { "compression.type": "uncompressed" } });
    const value = "x".repeat(512 * 1024 - '[{"value":""}]'.length);
    await api.append(P, [value], "?acks=0");
    await api.reaches(P, { highWatermark: 1 });
    expect((await api.values(P))[0] === value).toBe(true);
  });

  test.each([
    ["random bytes", () => randomBytes(3 * mebibyte)],
    ["control characters", () => Buffer.alloc(3 * mebibyte, 1)],
    ["escaped quotes", () => Buffer.from(JSON.stringify('"'.repeat(1.5 * mebibyte - 1)))],
  ])("the largest record of %s can be fetched in every encoding", async (_name, make) => {
    const { T, P } = await api.createTopic(roomy);
    const body = make();
    await api.ok("POST", `${T}/raw`, undefined, { body });
    for (const encoding of ["json", "utf8", "base64"]) {
      const [record] = (await fetchWithinLambda(`${P}/records?encoding=${encoding}`)).records;
      expect(record.encoding ?? encoding).toBe("base64");
      expect(Buffer.from(record.value, "base64").equals(body)).toBe(true);
    }
  });

  test("a batch that expands past the response limit is served over several fetches", async () => {
    const { P } = await api.createTopic();
    const body = batchOf(
      range(24).map(() => "\\".repeat(300_000)),
      "gzip",
    );
    await api.ok("POST", `${P}/records`, undefined, { body, headers: { "content-type": batchType } });
    const seen = [];
    while (seen.length < 24) {
      const { records } = await fetchWithinLambda(`${P}/records?encoding=utf8&maxBytes=99000000&offset=${seen.length}`);
      expect(records.length).toBeGreaterThan(0);
      seen.push(...records.map(({ offset, value }) => [offset, value.length]));
    }
    expect(seen).toEqual(range(24).map((offset) => [offset, 300_000]));
  });

  test("a record with more headers than a fetch could return is refused", async () => {
    const { P } = await api.createTopic(roomy);
    const send = (count) =>
      api.send("POST", `${P}/records`, {
        body: batchOf(["1"], "uncompressed", Array(count).fill({ key: "\u0001", value: Buffer.from([1]) })),
        headers: { "content-type": batchType },
      });
    assertProblem(await send(200_000), 413, "MESSAGE_TOO_LARGE", /200000 headers/);
    expect((await send(85_000)).status).toBe(200);
    for (const encoding of ["json", "base64"]) {
      expect((await fetchWithinLambda(`${P}/records?encoding=${encoding}`)).records[0].headers.length).toBe(85_000);
    }
  });
}
