import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, test } from "vitest";
import { eventually } from "../http/api.ts";
import { exactlyOnce, invoiceExample } from "../transactions/invoices.ts";
import { cleanLogsTest, deployedStack } from "./deployment.ts";
import { invoke, killInstances } from "./emulator.ts";

const stack = deployedStack({}, "test/stack/invoices-app.ts");
const { api } = stack;
const example = invoiceExample(join(tmpdir(), "invoices"), () => stack.target);

test("push writes one invoice for each order, though its function is killed in a transaction", async () => {
  const push = stack.resource("LogPushFunction");
  await example.run("order");
  await eventually(async () => expect((await api.get("/v1/transactions")).transactions).not.toEqual([]));
  expect(killInstances(push)).toBeGreaterThan(0);

  await eventually(async () => {
    await Promise.all([stack.sweep(), invoke(push, { kind: "sweep" })]);
    expect((await api.get("/v1/groups/pushed")).offsets.map(({ lag }) => lag)).toEqual([0, 0, 0]);
    expect((await api.get("/v1/transactions")).transactions).toEqual([]);
  }, 300_000);
  expect(await example.run("count")).toBe(exactlyOnce);
});

test("so does log.process, whenever it is killed", async () => {
  await api.ok("DELETE", "/v1/topics/invoices");
  await api.ok("POST", "/v1/topics", { name: "invoices", partitions: 3 });
  for (const delayMs of [0, 50, 200]) expect(await example.processUntilKilled(delayMs)).toBe("SIGKILL");
  await example.run("process");
  await stack.sweepUntil(async () => expect(await example.run("count")).toBe(exactlyOnce));
});

cleanLogsTest(stack);
