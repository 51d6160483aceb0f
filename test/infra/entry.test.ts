import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { createTopic } from "../../engine/admin/topics.ts";
import { createApp } from "../../functions/api/app.ts";
import { bodyWasDecoded, requestOf, resultOf } from "../../functions/api/lambda/http.ts";
import { signedCallers } from "../../functions/api/lambda/signed-callers.ts";
import { putGrant } from "../../shared/store/table/grants.ts";
import { memoryContext } from "../support/memory-context.ts";

const hosts = ["abc.execute-api.us-east-1.amazonaws.com", "abc.lambda-url.us-east-1.on.aws"];

function eventOf(method: string, rawPath: string, more = {}, context = {}) {
  const requestContext = { domainName: hosts[0], http: { method }, ...context };
  return { version: "2.0", rawPath, rawQueryString: "", headers: {}, requestContext, ...more };
}

describe("an event becomes a request", () => {
  test.each([
    ["orders#1", "orders%231"],
    ["orders?x", "orders%3fx"],
    ["orders\t", "orders%09"],
    ["orders ", "orders%20"],
    ["a\\b", "a%5cb"],
    ["é", "%c3%a9"],
    ["a%20b", "a%20b"],
  ])("a path that the gateway decoded to %j names no other topic", (name, encoded) => {
    const { url } = requestOf(eventOf("DELETE", `/v1/topics/${name}`, { rawQueryString: "a=%2B&a=#" }));
    expect(url).toBe(`https://function/v1/topics/${encoded}?a=%2B&a=%23`);
  });

  test("bytes survive both ways", async () => {
    const body = Buffer.from([0xef, 0xbb, 0xbf, 0xff, 0]).toString("base64");
    const request = requestOf(eventOf("POST", "/", { body, isBase64Encoded: true, headers: { "x-name": "Zoë ☃" } }));
    expect(Buffer.from(request.headers.get("x-name"), "latin1").toString()).toBe("Zoë ☃");
    expect(await resultOf(new Response(await request.arrayBuffer()))).toMatchObject({ body, isBase64Encoded: true });
  });

  test("a GET's body is ignored", () => {
    expect(requestOf(eventOf("GET", "/", { body: "{}" })).body).toBeNull();
  });
});

describe("a body that the front passes as a string", () => {
  /** Sends bytes as the fronts do, and gives the answer with the values that were stored. */
  async function send(route: string, type: string, bytes: Buffer, more = {}) {
    const { ctx } = memoryContext();
    await createTopic(ctx, { name: "t" });
    const identify = async () => ({ id: "test", scopes: [{ action: "admin", resource: "*" }] });
    const app = createApp(ctx, { access: { kind: "external", identify }, bodyWasDecoded });
    const isBase64Encoded = !/^(text\/|application\/json)/.test(type);
    const given = Object.entries({ "content-type": type, "content-length": `${bytes.length}`, ...more });
    const headers = Object.fromEntries(given.filter(([, value]) => value));
    const body = bytes.toString(isBase64Encoded ? "base64" : "utf8");
    const event = eventOf("POST", `/v1/topics/t/${route}`, { headers, body, isBase64Encoded });
    const answer = await (await app.fetch(requestOf(event), event)).json();
    const { records } = await (await app.request("/v1/topics/t/partitions/0/records?encoding=base64")).json();
    return { answer, stored: records.map(({ value }) => Buffer.from(value, "base64")) };
  }
  const latin1 = Buffer.from("café", "latin1");
  const gzipped = [gzipSync('{"value":1}'), { "content-encoding": "gzip" }];

  test.each([
    ["Latin-1", "raw", "text/plain", latin1],
    ["Latin-1 of no declared length", "raw", "text/plain", latin1, { "content-length": undefined }],
    ["an emoji cut short, which keeps its length", "raw", "text/plain", Buffer.from("a😀").subarray(0, -1)],
    ["Latin-1 in JSON", "records", "application/json", Buffer.from('{"value":"café"}', "latin1")],
    ["gzip", "records", "application/json", ...gzipped],
  ])("is refused if it is %s", async (_name, route, type, bytes, more = {}) => {
    expect(await send(route, type, bytes, more)).toMatchObject({
      answer: { status: 400, written: "no", detail: expect.stringMatching(/may have been altered.*UTF-8/) },
      stored: [],
    });
  });

  test.each([
    ["text/plain", Buffer.from("\uFEFFcafé ☃")],
    ["application/json", Buffer.from('"\uFFFD"')],
    ["application/octet-stream", latin1],
  ])("is kept exactly if it came whole, as %s", async (type, bytes) => {
    expect((await send("raw", type, bytes)).stored).toEqual([bytes]);
  });

  test("records may hold a U+FFFD of their own, and come gzipped as application/octet-stream", async () => {
    const own = await send("records", "text/plain", Buffer.from('{"value":"\uFFFD"}'));
    expect(own.stored).toEqual([Buffer.from('"\uFFFD"')]);
    expect((await send("records", "application/octet-stream", ...gzipped)).stored).toEqual([Buffer.from("1")]);
  });
});

describe.each(hosts)("a signed caller at %s", async (domainName) => {
  const { ctx } = memoryContext();
  for (const name of ["orders", "payroll"]) await createTopic(ctx, { name });
  const scopes = [
    { action: "produce", resource: "topic:orders" },
    { action: "consume", resource: "topic:orders" },
    { action: "consume", resource: "group:billing" },
  ];
  await putGrant(ctx, { principalArn: "arn:aws:iam::111111111111:role/services/Billing", scopes }, "owner");
  const app = createApp(ctx, { access: signedCallers(ctx) });

  async function status(userArn: string | undefined, method: string, path: string, json?: unknown) {
    const authorizer = userArn && { iam: { userArn } };
    const event = eventOf(method, path, { body: JSON.stringify(json) }, { domainName, authorizer });
    return (await app.fetch(requestOf(event), event)).status;
  }
  const billing = "arn:aws:sts::111111111111:assumed-role/Billing/session";

  test("gets its own topic and no other, even through its group", async () => {
    const tryAll = (topic: string) =>
      Promise.all([
        status(billing, "POST", `/v1/topics/${topic}/records`, { value: 1 }),
        status(billing, "GET", `/v1/topics/${topic}/partitions/0/records`),
        status(billing, "POST", "/v1/groups/billing/members", { topics: [topic] }),
      ]);
    expect(await tryAll("orders")).toEqual([200, 200, 201]);
    expect(await tryAll("payroll")).toEqual([403, 403, 403]);
  });

  test.each([
    ["arn:aws:sts::222222222222:assumed-role/Billing/session", 403],
    ["arn:aws:sts::111111111111:assumed-role/Other/Billing", 403],
    ["arn:aws:iam::111111111111:user/Billing", 403],
    ["arn:aws:iam::111111111111:root", 403],
    [undefined, 401],
  ])("is not taken for %s", async (arn, expected) => {
    expect(await status(arn, "GET", "/v1/topics/orders")).toBe(expected);
  });
});
