import { describe, expect, test } from "vitest";
import { createApp } from "../../functions/api/app.ts";
import { createTopic } from "../../functions/controller/topics.ts";
import { putGrant } from "../../functions/deploy/grants.ts";
import { requestOf, resultOf } from "../../functions/lambda/http.ts";
import { signedCallers } from "../../functions/lambda/signed-callers.ts";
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
