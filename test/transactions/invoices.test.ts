import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { CairnlogClient } from "../../client/index.ts";
import { patiently } from "../client/cluster.ts";
import { removeFolder, scratchFolder } from "../support/scratch.ts";
import { startChildServer } from "../support/server.ts";
import { exactlyOnce, exampleHandler, invoiceExample } from "./invoices.ts";

const folder = scratchFolder();
afterAll(() => removeFolder(folder));

async function withOrders() {
  const server = await startChildServer();
  onTestFinished(server.close);
  const admin = () => new CairnlogClient({ url: server.url }).admin;
  for (const name of ["orders", "invoices"]) await admin().createTopic({ name, partitions: 3 });
  const example = invoiceExample(folder, () => server);
  await example.run("order");
  return { server, admin, example };
}

test("log.process writes one invoice for each order, whenever it is killed", async () => {
  const { example } = await withOrders();
  for (const delayMs of [0, 2, 5, 10, 20]) expect(await example.processUntilKilled(delayMs)).toBe("SIGKILL");
  expect(await example.run("process")).toContain("Invoicing");
  expect(await example.run("count")).toBe(exactlyOnce);
});

test("so does a push handler, when the server is killed as it commits", { timeout: 180_000 }, async () => {
  const { server, admin, example } = await withOrders();
  const module = join(folder, "dying.mjs");
  writeFileSync(
    module,
    `import { handler as invoice } from "${pathToFileURL(join(exampleHandler, "index.mjs"))}";
    let calls = 0;
    export function handler(event) {
      if (++calls === 8) setTimeout(() => process.kill(process.pid, "SIGKILL"), 3);
      return invoice(event);
    }`,
  );
  const flags = ["--topics", "orders", "--group", "billing", "--output-topics", "invoices", "--batch-size", "30"];
  // It may die before it says that it is ready.
  await server.restart(["--consumer", module, ...flags]).catch(() => {});
  await expect.poll(() => fetch(server.url).catch(() => "dead"), patiently).toBe("dead");

  await server.restart(["--consumer", join(exampleHandler, "index.mjs"), ...flags]);
  const lags = async () => (await admin().describeGroup("billing")).offsets.map(({ lag }) => lag);
  await expect.poll(lags, { ...patiently, timeout: 150_000 }).toEqual([0, 0, 0]);
  await expect.poll(() => example.run("count"), patiently).toBe(exactlyOnce);
});
