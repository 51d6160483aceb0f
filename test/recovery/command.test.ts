import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { runCli } from "../cli/run.ts";
import { Api, assertProblem, eventually, range } from "../http/api.ts";
import { removeFolder, scratchFolder } from "../support/scratch.ts";
import { startTestServer } from "../support/server.ts";

const P = "/v1/topics/orders/partitions/0";

test("recover brings back a server whose table and two of three brokers were deleted", async () => {
  const data = scratchFolder();
  onTestFinished(() => removeFolder(data));
  async function serving(use) {
    const server = await startTestServer({ data, logLevel: "silent" });
    await use(new Api(server)).finally(() => server.close());
  }

  await serving(async (api) => {
    await api.createTopic({ name: "orders" });
    await api.append(P, range(100));
    await api.maintain(P);
    await api.append(P, ["unsealed"]);
    expect((await runCli(["recover", "--data", data])).err).toContain(data);
  });
  expect((await runCli(["recover", "--data", data])).out).toMatch(/^Nothing to do/);
  for (const lost of ["database", "brokers/1", "brokers/2"]) rmSync(join(data, lost), { recursive: true });

  await serving((api) =>
    eventually(async () =>
      assertProblem(await api.send("GET", "/v1/topics"), 503, "STORAGE_ERROR", /run "cairnlog recover"/),
    ),
  );
  const dryRun = await runCli(["recover", "--data", data, "--dry-run"]);
  expect(dryRun.out).toMatch(/orders +0 +0 +100 +100000 +3 +2\nNot restored: records that were not yet sealed/);
  const broker = join(data, "brokers/3");
  const active = readdirSync(broker, { recursive: true }).filter((name) => /active.\w+$/.test(name));
  expect((await runCli(["dump-log", ...active.map((name) => join(broker, name))])).out).toContain("unsealed");
  expect((await runCli(["recover", "--data", data])).err).toContain("--yes");
  expect((await runCli(["recover", "--data", data, "--yes", "--json"])).json()).toMatchObject({ dryRun: false });

  await serving(async (api) => {
    await api.reaches(P, { isr: [1, 2, 3], highWatermark: 100 });
    for (const replica of [1, 2, 3]) expect(await api.values(P, `&replica=${replica}`)).toEqual(range(100));
  });
});
