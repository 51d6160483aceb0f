import { createHash, createHmac } from "node:crypto";
import { afterEach, beforeEach, expect, test } from "vitest";
import { CairnlogClient, parseJson } from "../../client/index.ts";
import { stringifyJson } from "../../client/json.ts";
import { inTurn, problem, startFront } from "./front.ts";

let front: Awaited<ReturnType<typeof startFront>>;
let client: CairnlogClient;
const any = () => true;
const one = [{ value: "x" }];
const stored = { status: 200, body: { partition: 0, baseOffset: 7, count: 1, duplicate: false } };

beforeEach(async () => {
  front = await startFront();
  client = new CairnlogClient({ url: front.url });
});
afterEach(() => front.close());

test("a refusal after an attempt that may have landed still says maybe", async () => {
  for (const doubt of [
    "hang-up",
    { status: 502, body: "Bad Gateway" },
    problem(503, "STORAGE_ERROR", "maybe"),
  ] as const) {
    front.rule = inTurn(
      any,
      () => doubt,
      () => problem(503, "NOT_ENOUGH_REPLICAS", "no"),
      () => problem(403, "FORBIDDEN", "no"),
    );
    await expect(client.append("t", 0, one)).rejects.toMatchObject({ code: "FORBIDDEN", written: "maybe" });
  }
});

test("refusals alone say no, and every attempt carries one key", async () => {
  front.rule = inTurn(
    any,
    () => ({ status: 429, body: { message: "Too Many Requests" } }),
    () => problem(503, "NOT_ENOUGH_REPLICAS", "no"),
    () => problem(400, "INVALID_RECORD", "no"),
  );
  await expect(client.append("t", 0, one)).rejects.toMatchObject({
    code: "INVALID_RECORD",
    status: 400,
    written: "no",
  });
  const keys = front.seen.map(({ headers }) => headers["idempotency-key"]);
  expect(keys).toEqual([expect.any(String), keys[0], keys[0]]);
});

test("a port where nothing listens has written nothing", async () => {
  const gone = await startFront();
  await gone.close();
  const attempt = new CairnlogClient({ url: gone.url, retryMs: 0 }).append("t", 0, one);
  await expect(attempt).rejects.toMatchObject({ code: "NETWORK_ERROR", written: "no" });
});

test("a timeout and a cancellation in flight both say maybe", async () => {
  front.rule = () => new Promise(() => {});
  const impatient = new CairnlogClient({ url: front.url, retryMs: 0, requestTimeoutMs: 50 });
  await expect(impatient.append("t", 0, one)).rejects.toMatchObject({ code: "REQUEST_TIMED_OUT", written: "maybe" });

  const controller = new AbortController();
  front.rule = () => new Promise(() => controller.abort());
  const cancelled = client.append("t", 0, one, { signal: controller.signal });
  await expect(cancelled).rejects.toMatchObject({ code: "ABORTED", written: "maybe" });
});

test.each([
  { status: 200, body: "<html>Sign in</html>" },
  { status: 200, body: {} },
  { status: 302, body: "", headers: { location: "/elsewhere" } },
])("an answer that confirms nothing is no success: %j", async (answer) => {
  front.rule = inTurn(any, () => answer);
  await expect(client.append("t", 0, one)).rejects.toMatchObject({ code: "UNEXPECTED_RESPONSE" });
  expect(front.seen).toHaveLength(1);
});

test("a 207 is an error, with each record's fate over all attempts", async () => {
  const failed = (partition: number, written: string, status = 503) => ({
    partition,
    error: problem(status, status === 503 ? "STORAGE_ERROR" : "FORBIDDEN", written).body,
  });
  front.rule = inTurn(
    any,
    () => ({ status: 207, body: { results: [{ partition: 0, offset: 4 }, failed(1, "maybe"), failed(2, "no")] } }),
    () => problem(403, "FORBIDDEN", "no"),
  );
  await expect(client.produce("t", [...one, ...one, ...one])).rejects.toMatchObject({
    name: "ProduceError",
    written: "maybe",
    results: [{ partition: 0, offset: 4 }, { written: "maybe" }, { written: "no" }],
  });
});

test("a call that is not safe twice is not repeated after a doubt", async () => {
  front.rule = () => "hang-up";
  await expect(client.admin.createKey({ name: "k", scopes: [] })).rejects.toMatchObject({ written: "maybe" });
  expect(front.seen).toHaveLength(1);
});

test("lists follow their cursors, under a path prefix", async () => {
  front.rule = ({ url }) => ({
    status: 200,
    body: url.searchParams.has("cursor") ? { topics: [{ name: "b" }] } : { topics: [], nextCursor: "a&b" },
  });
  expect(await new CairnlogClient({ url: `${front.url}/prod/` }).admin.listTopics()).toEqual([{ name: "b" }]);
  expect(front.seen.map(({ url }) => url.pathname + url.search)).toEqual([
    "/prod/v1/topics",
    "/prod/v1/topics?cursor=a%26b",
  ]);
});

test("a name cannot reach another route", async () => {
  front.rule = () => ({ status: 204, body: "" });
  await client.admin.deleteTopic("a/partitions/0/records?before=9");
  expect(front.seen[0].url.pathname).toBe("/v1/topics/a%2Fpartitions%2F0%2Frecords%3Fbefore%3D9");
  await expect(client.admin.removeGroupMember("g", "..")).rejects.toMatchObject({ code: "INVALID_REQUEST" });
});

test("a gzipped body goes under a media type that no gateway reads as text", async () => {
  front.rule = () => stored;
  await client.append("t", 0, [{ value: "x".repeat(5000) }]);
  await client.append("t", 0, one);
  expect(front.seen.map(({ headers }) => [headers["content-type"], headers["content-encoding"]])).toEqual([
    ["application/octet-stream", "gzip"],
    ["application/json", undefined],
  ]);
});

test("an IAM signature covers the body that is sent", async () => {
  front.rule = () => stored;
  const credentials = async () => ({ accessKeyId: "id", secretAccessKey: "secret", sessionToken: "token" });
  const signed = new CairnlogClient({ url: front.url, iam: { credentials, region: "eu-west-1" } });
  await signed.append("t", 0, [{ value: "x".repeat(5000) }]);

  const [{ url, headers, body }] = front.seen;
  const [, scope, names, signature] = /Credential=id\/(\S+), SignedHeaders=(\S+), Signature=(\w+)/.exec(
    headers.authorization,
  );
  const sha256 = (data) => createHash("sha256").update(data).digest("hex");
  const hmac = (key, data) => createHmac("sha256", key).update(data).digest();
  const lines = names.split(";").map((name) => `${name}:${name === "host" ? url.host : headers[name]}\n`);
  const canonical = ["POST", url.pathname, url.search.slice(1), lines.join(""), names, sha256(body)].join("\n");
  const toSign = ["AWS4-HMAC-SHA256", headers["x-amz-date"], scope, sha256(canonical)].join("\n");
  expect(scope).toMatch(/eu-west-1\/execute-api\/aws4_request$/);
  expect(headers).toMatchObject({ "x-amz-security-token": "token", "content-encoding": "gzip" });
  expect(signature).toBe(hmac(scope.split("/").reduce(hmac, "AWS4secret"), toSign).toString("hex"));
});

test("JSON numbers can keep their digits, both ways", () => {
  const text = '{"id":9007199254740993,"n":[-12,0.5],"s":"a\\" 12345678901234567890","__proto__":{"x":1}}';
  const parsed = parseJson(text);
  expect(parsed).toMatchObject({ id: 9007199254740993n, n: [-12, 0.5], s: 'a" 12345678901234567890' });
  expect(Object.getPrototypeOf(parsed)).toBe(Object.prototype);
  expect(stringifyJson(parsed)).toBe(text);
  expect(parseJson("[1.10, 1e400]", String)).toEqual(["1.10", "1e400"]);
  expect(() => parseJson("[01]", String)).toThrow(SyntaxError);
});
