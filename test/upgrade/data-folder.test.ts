import { readdirSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { CairnlogClient } from "../../client/index.ts";
import { runCli } from "../cli/run.ts";
import { startFront } from "../client/front.ts";
import { Api, eventually, range } from "../http/api.ts";
import { removeFolder, scratchFolder } from "../support/scratch.ts";
import { startTestServer } from "../support/server.ts";
import { useRelease } from "./release.ts";

const release = useRelease();
const old = await release.load("local/server.ts", "local/stores.ts", "local/options.ts", "local/shutdown.ts");
const { enqueue, payloadOfRecords, requireTopic, memoryContext } = await release.load(
  "functions/leader/enqueue.ts",
  "functions/leader/payload.ts",
  "shared/store/topics.ts",
  "test/support/memory-context.ts",
);
const scratch = scratchFolder();
afterAll(() => removeFolder(scratch));

const adminKey = "admin";
const startOld = (data: string) => old.startServer({ port: 0, logLevel: "error", data, adminKey });
const partitions = range(2).map((partition) => `/v1/topics/orders/partitions/${partition}`);
const keyed = (key: string) => ({ headers: { "idempotency-key": key } });

/** With the server stopped, so that nothing drains it. */
async function leaveQueued(data: string, value: string): Promise<void> {
  const shutdown = new old.Shutdown();
  const { table, queue } = await old.openStores(old.withDefaults({ data }), shutdown);
  const ctx = { ...memoryContext().ctx, table, queue };
  const topic = await requireTopic(ctx, "orders");
  const payload = payloadOfRecords(topic.config, [{ key: null, value: Buffer.from(value), headers: [] }], Date.now());
  await enqueue(ctx, { topic, partition: 0, payload });
  await shutdown.run();
}

test("a data folder that 0.1.0 wrote opens whole, and goes on in format 2", async () => {
  const data = join(scratch, "data");
  const before = await startOld(data);
  let api = new Api({ url: before.url, key: adminKey });
  await api.createTopic({ name: "orders", partitions: 2 });
  for (const P of partitions) {
    for (const value of range(5)) await api.append(P, [`sealed ${value}`]);
    await api.maintain(P);
    // Enough for a page and a tail.
    for (const value of range(20)) await api.ok("POST", `${P}/records`, { value }, keyed(`key ${value}`));
  }
  const routed = [0, 1].map((partition) => ({ partition, value: "routed" }));
  const placed = await api.ok("POST", "/v1/topics/orders/records", routed, keyed("routed"));
  const { memberId } = await api.ok("POST", "/v1/groups/audit/members", { topics: ["orders"] });
  const { positions } = await api.ok("POST", `/v1/groups/audit/members/${memberId}/poll`, { maxRecords: 7 });
  await api.ok("PUT", "/v1/groups/audit/offsets", { memberId, offsets: positions });
  await api.ok("DELETE", `/v1/groups/audit/members/${memberId}`);
  const { key } = await api.ok("POST", "/v1/keys", { name: "reader", scopes: [{ action: "consume", resource: "*" }] });
  const records = await Promise.all(partitions.map((P) => api.readAll(P)));
  await before.close();
  await leaveQueued(data, '"queued"');
  const files = readdirSync(join(data, "brokers/1"), { recursive: true }).join("\n");
  expect(files).toMatch(/\.log$/m);
  expect(files).toMatch(/active\/\w+$/m);

  const after = await startTestServer({ data, adminKey });
  onTestFinished(() => after.close());
  api = new Api({ url: after.url, key: adminKey });
  await eventually(async () => expect((await api.values(partitions[0])).at(-1)).toBe("queued"));
  const cli = (args: string) => runCli(args, { env: { CAIRNLOG_URL: after.url, CAIRNLOG_KEY: adminKey } });
  expect((await cli("upgrade --dry-run --json")).json()).toEqual({ format: 2, newest: 2 });
  await api.ok(
    "POST",
    "/v1/topics/orders/records",
    [0, 1].map((partition) => ({ partition, value: "packed" })),
  );
  expect(readdirSync(join(data, "brokers/1/packs"))).toHaveLength(1);

  expect(await api.ok("POST", "/v1/topics/orders/records", routed, keyed("routed"))).toEqual(placed);
  for (const value of [0, 19]) {
    const repeat = await api.ok("POST", `${partitions[0]}/records`, { value }, keyed(`key ${value}`));
    expect(repeat).toMatchObject({ baseOffset: 5 + value, duplicate: true });
  }
  async function expectWhole() {
    for (const replica of [1, 2, 3]) {
      const read = await Promise.all(partitions.map((P) => api.withKey(key).readAll(P, `&replica=${replica}`)));
      expect(read.map((each) => each.slice(0, 26))).toEqual(records);
      expect(read.map((each) => each.slice(26).map(({ value }) => value))).toEqual([["queued", "packed"], ["packed"]]);
    }
  }
  await eventually(expectWhole);
  for (const P of partitions) await api.maintain(P);
  await expectWhole();

  const member = await api.ok("POST", "/v1/groups/audit/members", { topics: ["orders"] });
  const polled = await api.ok("POST", `/v1/groups/audit/members/${member.memberId}/poll`, {});
  expect(polled.records).toHaveLength(2 * 26 + 3 - 7);
});

test("today's client and command line work against a 0.1.0 server", async () => {
  const server = await startOld(join(scratch, "old"));
  const front = await startFront(server.url);
  onTestFinished(async () => {
    await front.close();
    await server.close();
  });
  const client = new CairnlogClient({ url: front.url, key: adminKey });
  await client.admin.createTopic({ name: "orders", partitions: 2 });
  const producer = client.producer("orders");
  for (const offset of range(3)) {
    const receipts = await Promise.all(range(2).map((partition) => producer.send({ partition, value: "x" })));
    expect(receipts).toEqual(range(2).map((partition) => ({ partition, offset })));
  }
  expect(front.seen.filter(({ url }) => url.pathname === "/v1/records")).toHaveLength(1);
  const { code, err } = await runCli("upgrade", { env: { CAIRNLOG_URL: server.url, CAIRNLOG_KEY: adminKey } });
  expect([code, err]).toEqual([1, expect.stringContaining("Deploy the new release first")]);
});
