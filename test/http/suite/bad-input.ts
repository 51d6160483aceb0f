import { beforeAll, expect, test } from "vitest";
import { type Api, assertProblem } from "../api.ts";

export function badInputTests(api: Api) {
  let topic: Awaited<ReturnType<Api["createTopic"]>>;
  beforeAll(async () => {
    topic = await api.createTopic();
  });

  async function expectRefused(query, options, code, detail) {
    for (const path of [topic.P, topic.T]) {
      const answer = await api.send("POST", `${path}/records${query}`, options);
      expect(assertProblem(answer, 400, code, detail).written).toBe("no");
    }
    expect((await api.get(topic.P)).logEndOffset).toBe(0);
  }

  test.each([
    ["", /empty/],
    ["[]", /empty/],
    ['{"records": []}', /empty/],
    ['{"records": 1}', /records must be a list/],
    ['{"records": [{"value": 1}], "acks": 1}', /"acks"/],
    ["12", /must be/],
    ['[{"value": 1},\n{"value": 01}]', /records\[1\].*line 2/],
    ['[{"value": 1},]', /not valid JSON/],
    ['{"value": "a', /the end/],
    ["{'value': 1}", /double quotes/],
    ['{"value": 1}\n{"value": 2}', /x-ndjson/],
    ['{"value": 1} x', /expected the end/],
    [Buffer.from('[{"value": 1},\n{"value": "caf\xe9"}]', "latin1"), /UTF-8, on line 2/],
    [Buffer.from('\ufeff{"value": 1}', "utf16le"), /UTF-16/],
  ])("the body %j is refused", (body, detail) =>
    expectRefused("", { body: Buffer.from(body) }, "INVALID_REQUEST", detail),
  );

  test.each([
    ["1", /must be an object/],
    ['{"key": "k"}', /no value/],
    ['{"value": 1, "vaule": 2}', /"vaule"/],
    ['{"value": 1, "__proto__": 2}', /"__proto__"/],
    ['{"value": 1, "value": 2}', /value twice/],
    ['{"value": 1, "key": 5}', /key that is not a string/],
    ['{"value": 1, "key": "\\ud800"}', /surrogate/],
    ['{"value": 1, "headers": {"\\udc00": "v"}}', /surrogate/],
    ['{"value": "\\ud800", "encoding": "utf8"}', /surrogate/],
    ['{"value": 1, "encoding": "utf8"}', /not a string/],
    ['{"value": "a b!", "encoding": "base64"}', /not base64/],
    ['{"value": 1, "encoding": "hex"}', /"hex"/],
    ['{"value": 1, "headers": {"n": 1}}', /header value/],
    ['{"value": 1, "headers": [{"name": "n"}]}', /"name"/],
    ['{"value": 1, "timestamp": -5}', /timestamp/],
    ['{"value": 1, "timestamp": 1.5}', /timestamp/],
    ['{"value": 1, "timestamp": "2026-01-01T00:00:00"}', /zone/],
    ['{"value": 1, "timestamp": "2026-02-30T00:00:00Z"}', /02-30/],
    ['{"value": 1, "partition": "0"}', /partition/],
  ])("the record %s is refused, with the one before it", (record, detail) => {
    const named = new RegExp(`records\\[1\\] \\(line 3\\).*${detail.source}`);
    const options = { body: `{"value": 0}\n\n${record}\n`, headers: { "content-type": "application/x-ndjson" } };
    return expectRefused("", options, "INVALID_RECORD", named);
  });

  test.each([
    ["?acks=2", {}, /acks/],
    ["?ack=1", {}, /"ack"/],
    ["?timeoutMs=25001", {}, /timeoutMs.*25000/],
    ["?timeoutMs=1e3", {}, /timeoutMs/],
    ["?encoding=hex", {}, /encoding/],
    ["?acks=0&expectedOffset=0", {}, /expectedOffset/],
    ["", { "idempotency-key": "k".repeat(256) }, /Idempotency-Key.*255/],
    ["", { "content-encoding": "gzip" }, /gzip/],
    ["", { "content-encoding": "br" }, /"br"/],
  ])("a produce with %j and %j is refused", (query, headers, detail) =>
    expectRefused(query, { json: { value: 1 }, headers }, "INVALID_REQUEST", detail),
  );

  test.each([
    ["/records?maxRecords=0", /maxRecords/],
    ["/records?offset=first", /offset/],
    ["/records?offset=99999999999999999999", /offset/],
    ["/records?waitMs=20001", /waitMs.*20000/],
    ["/records?constructor=1", /"constructor"/],
    ["/offsets", /timestamp/],
    ["/offsets?timestamp=1&leaderEpoch=0", /exactly one/],
    ["/events?limit=0", /limit/],
    ["?verbose=1", /"verbose"/],
  ])("GET P%s is refused", async (suffix, detail) => {
    assertProblem(await api.send("GET", topic.P + suffix), 400, "INVALID_REQUEST", detail);
  });

  test("what does not exist is a 404 problem", async () => {
    for (const path of ["/v1/topics/absent/records", "/v1/topics/absent/raw", `${topic.T}/partitions/1/records`]) {
      const answer = await api.send("POST", path, { json: { value: 1 } });
      expect(assertProblem(answer, 404, "UNKNOWN_TOPIC_OR_PARTITION").written).toBe("no");
    }
    assertProblem(await api.send("PUT", "/v1/brokers/99", { json: { state: "offline" } }), 404, "UNKNOWN_BROKER");
    assertProblem(await api.send("GET", "/v1/nothing"), 404, "NOT_FOUND");
    assertProblem(await api.send("DELETE", "/v1/keys/absent"), 404, "NOT_FOUND");
  });

  test("a wrong method is told the right ones", async () => {
    const answer = await api.send("PUT", topic.T, { json: {} });
    assertProblem(answer, 405, "INVALID_REQUEST");
    expect(answer.headers.get("allow")).toBe("GET, PATCH, DELETE");
  });
}
