import { afterEach, expect, test } from "vitest";
import { runCli, useCli } from "./run.ts";

const { cli, cluster } = useCli({ adminKey: "an-admin-key-that-is-long-enough" });
const failures = (result) => result.json().filter(({ status }) => status === "failed");

afterEach(async () => {
  for (const broker of [1, 2, 3]) await cluster.fault(broker, "none");
  expect([await cluster.direct.admin.listTopics(), await cluster.direct.admin.listGroups()]).toEqual([[], []]);
});

test("a healthy log passes every check, with its latency", async () => {
  const { code, out } = await cli("doctor");
  const checks = [
    "acks=all",
    "fetch",
    "gzip",
    "acks=1",
    "acks=0",
    "long poll",
    "every replica",
    "sealing",
    "a group",
    "a transaction",
  ];
  for (const check of checks) expect(out).toMatch(new RegExp(`^ok .*${check} +\\d+ ms`, "m"));
  expect(code).toBe(0);
});

test("a broker that is down is named", async () => {
  await cluster.fault(2, "down");
  const result = await cli("doctor --json --timeout 10");
  expect(failures(result)[0]).toMatchObject({
    check: "every replica",
    detail: expect.stringContaining("broker 2"),
    advice: expect.stringContaining("brokers list"),
  });
  expect(result.code).toBe(1);
});

test("a front that damages gzip, and a queue that is not drained, fail only their own checks", async () => {
  cluster.front.rule = (request, pass) => {
    if (request.url.searchParams.get("acks") === "0") return { status: 202, body: { count: 1 } };
    if (request.headers["content-encoding"]) request.body.fill(0xfd, 12, 20);
    return pass();
  };
  expect(failures(await cli("doctor --json --timeout 10"))).toMatchObject([
    { check: "gzip", advice: expect.stringContaining("alters binary bodies") },
    {
      check: "produce, acks=0",
      detail: "it did not finish within 10 s",
      advice: expect.stringContaining("SQS trigger"),
    },
  ]);
});

test("with no key, or no server, it stops at the cause", async () => {
  const keyless = await cli("doctor --json", { env: { CAIRNLOG_KEY: "" } });
  expect(failures(keyless)).toMatchObject([{ check: "make a topic", advice: expect.stringContaining("CAIRNLOG_KEY") }]);
  cluster.front.rule = () => "hang-up";
  const { code, out } = await runCli(`doctor --url ${cluster.front.url}`);
  expect([code, out]).toEqual([1, expect.stringMatching(/^failed +reach the API.*\n +Nothing answers.*\nskipped/)]);
});

test("an interrupt still removes the topic", async () => {
  const stop = new AbortController();
  cluster.front.rule = ({ url }, pass) => {
    if (url.pathname.endsWith("/records")) stop.abort();
    return pass();
  };
  expect(await cli("doctor", { signal: stop.signal })).toMatchObject({
    code: 130,
    out: expect.stringContaining("ok      clean up"),
  });
});
