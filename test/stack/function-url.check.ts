import { describe, expect, test } from "vitest";
import { raceProducers } from "../http/scenarios.ts";
import { fetchTests } from "../http/suite/fetch.ts";
import { rawTests } from "../http/suite/raw.ts";
import { cleanLogsTest, deployedStack } from "./deployment.ts";

const origin = "https://app.example.com";
const stack = deployedStack({ front: "functionUrl", directReplication: true, corsOrigins: [origin] });
const { api } = stack;

test("a Function URL is closed without the key", async () => {
  expect(stack.outputs.LogCairnlogUrl).toMatch(/^https:\/\/[\w-]+\.lambda-url\.[^/]+$/);
  expect((await api.send("GET", "/v1/health", { key: null })).status).toBe(200);
  expect((await api.send("GET", "/v1/topics", { key: null })).status).toBe(401);
  expect((await api.send("GET", "/v1/topics", { key: `${stack.key}x` })).status).toBe(401);
  expect((await api.send("GET", "/v1/topics")).status).toBe(200);
});

test("the console is served from the bundle", async () => {
  const page = await api.send("GET", "/console", { key: null });
  expect([page.status, page.headers.get("content-type")]).toEqual([200, expect.stringContaining("text/html")]);
});

test("CORS answers the configured origin", async () => {
  const answer = await api.send("GET", "/v1/topics", { headers: { origin } });
  expect(answer.headers.get("access-control-allow-origin")).toBe(origin);
});

describe("the raw route", () => rawTests(api));
describe("fetch", () => fetchTests(api));

test("with direct replication, producers that race get distinct, gapless offsets", async () => {
  await stack.warmUp(8);
  expect(await raceProducers(api.target, { producers: 8 })).toBeGreaterThanOrEqual(40);
});

cleanLogsTest(stack);
