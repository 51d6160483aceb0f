import { describe, expect, test } from "vitest";
import { CountedCluster, fetching, producing } from "../../bench/simulated/counted.ts";
import { offsetForTime } from "../../engine/leader/offsets.ts";
import { maintainNow } from "../../engine/segments/maintenance.ts";
import { partitionOf } from "../../shared/protocol/topic.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { requirePartition } from "../../shared/store/table/topics.ts";

const putMs = 100;

/** A topic with `batches` records. Only object calls take time, so elapsed time counts their rounds. */
async function logOf(batches, options = {}) {
  const cluster = new CountedCluster({ latencyMs: ({ service }) => (service === "objects" ? putMs : 0), ...options });
  const topic = await cluster.addTopic({ name: "t" });
  for (let made = 0; made < batches; made++) await cluster.call(producing("t"));
  async function measure(work) {
    const startedAt = cluster.now;
    return { ...(await cluster.measure(work)), rounds: (cluster.now - startedAt) / putMs };
  }
  const seal = () => cluster.call((ctx) => maintainNow(ctx, topic, 0, 60_000));
  return { cluster, id: partitionOf(topic, 0), measure, seal };
}

describe("a produce", () => {
  const stored = { "objects.put": 3, "table.update": 1 };

  test("from a warm function reads the head, stores three copies side by side and writes one unit", async () => {
    const { calls, usage, rounds } = await (await logOf(1, { warm: true })).measure(producing("t"));
    expect(calls).toEqual({ ...stored, "table.get": 1 });
    expect(usage).toMatchObject({ tableReadUnits: 1, tableWriteUnits: 1 });
    expect(rounds).toBe(1);
  });

  test("with an idempotency key also looks for its token, and a repeat writes nothing", async () => {
    const { cluster, measure } = await logOf(1, { warm: true });
    expect((await measure(producing("t", { token: "key" }))).calls).toEqual({ ...stored, "table.get": 2 });
    // Once the function has forgotten the head, it does not upload ahead.
    await cluster.runFor(cluster.tuning.headCacheMs);
    expect((await measure(producing("t", { token: "key" }))).calls).toEqual({ "table.get": 3 });
  });

  test("from a new function also reads the topic and the restore guard, and a busy head twice", async () => {
    expect((await (await logOf(1)).measure(producing("t"))).calls).toEqual({ ...stored, "table.get": 4 });
  });

  test("on a busy partition looks again beside the slowest copy, and so waits for no read", async () => {
    const latencyMs = ({ service, writes, broker }) => (service === "objects" ? 50 + 10 * broker : writes ? 0 : 5);
    const { cluster } = await logOf(1, { latencyMs });
    const { id } = await cluster.call((ctx) => requirePartition(ctx, "t", 0));
    const tookMs = await cluster.call(async (ctx) => {
      await readHead(ctx, id);
      await cluster.invoke("api", producing("t"));
      await requirePartition(ctx, "t", 0);
      const startedAt = cluster.now;
      await producing("t")(ctx);
      return cluster.now - startedAt;
    });
    expect(tookMs).toBe(80);
  });

  test("through follower functions calls two, in the same round", async () => {
    const { calls, rounds } = await (await logOf(1, { warm: true, direct: false })).measure(producing("t"));
    expect(calls).toEqual({ ...stored, "table.get": 1, "lambda.invoke": 2 });
    expect(rounds).toBe(1);
  });

  test("with acks=1 stores one copy", async () => {
    const { calls } = await (await logOf(1, { warm: true })).measure(producing("t", { acks: 1 }));
    expect(calls).toEqual({ "table.get": 1, "objects.put": 1, "table.update": 1 });
  });

  test("that is the sixteenth spills a page and sixteen tokens, from a head of two units", async () => {
    const { calls, usage } = await (await logOf(15, { warm: true, latencyMs: () => 1 })).measure(producing("t"));
    expect(calls).toEqual({ "table.get": 1, "objects.put": 3, "table.put": 17, "table.update": 2 });
    expect(usage.tableWriteUnits).toBe(2 + 2 + 16 + 2);
  });
});

describe("a fetch from a new function reads the topic, the restore guard and the head", () => {
  test("and at the end of the log nothing more", async () => {
    expect((await (await logOf(3)).measure(fetching("t", 3))).calls).toEqual({ "table.get": 3 });
  });

  test("and one object for each batch in the tail, side by side", async () => {
    const { answer, calls, rounds } = await (await logOf(10)).measure(fetching("t", 0, 500));
    expect(answer.batches).toHaveLength(10);
    expect(calls).toEqual({ "table.get": 3, "objects.get": 10 });
    expect(rounds).toBe(1);
  });

  test("and the pages of batches that have spilled, in one query", async () => {
    const { calls } = await (await logOf(50)).measure(fetching("t", 0, 500));
    expect(calls).toEqual({ "table.get": 3, "table.query": 1, "objects.get": 50 });
  });

  test("and for fifty sealed batches the manifest and one segment", async () => {
    const { measure, seal } = await logOf(50);
    await seal();
    const { answer, calls } = await measure(fetching("t", 0, 500));
    expect(answer.batches).toHaveLength(50);
    expect(calls).toEqual({ "table.get": 3, "objects.get": 2 });
  });
});

test("a fetch and a time look-up read only a part of a large segment, found through its indexes", async () => {
  const { cluster, id, measure, seal } = await logOf(500);
  const time = cluster.now;
  for (let made = 0; made < 500; made++) await cluster.call(producing("t"));
  await seal();

  const fetched = await measure(fetching("t", 500));
  expect(fetched.calls).toEqual({ "table.get": 3, "objects.get": 3 });
  expect(fetched.usage.objectBytesRead).toBeLessThan(20_000);
  const found = await measure((ctx) => offsetForTime(ctx, id, time));
  expect(found).toMatchObject({ answer: 500, calls: { "table.get": 1, "objects.get": 4 } });
  expect(found.usage.objectBytesRead).toBeLessThan(300_000);
});
