// During a redeploy, functions of 0.1.0 run beside today's, on the same stores.
import { expect, test } from "vitest";
import { fetchBatches, recordsOf } from "../../engine/leader/fetch.ts";
import { payloadOfRecords } from "../../engine/leader/payload.ts";
import { deliver, produceToTopic } from "../../engine/leader/produce-topic.ts";
import { maintainNow } from "../../engine/segments/maintenance.ts";
import { upgradeFormat } from "../../shared/store/table/cluster-format.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { tokenFor } from "../../shared/store/table/tokens.ts";
import { requirePartition, requireTopic } from "../../shared/store/table/topics.ts";
import { range } from "../http/api.ts";
import { Checker } from "../simulator/check/checker.ts";
import { isAppend } from "../simulator/kernel/call.ts";
import { Cluster } from "../simulator/kernel/cluster.ts";
import { pauseAt } from "../simulator/kernel/pause.ts";
import { RandomSource } from "../simulator/kernel/random-source.ts";
import { useRelease } from "./release.ts";

const old = await useRelease().load(
  "functions/controller/topics.ts",
  "functions/leader/payload.ts",
  "functions/leader/produce-topic.ts",
  "shared/store/caches.ts",
  "shared/store/tokens.ts",
  "shared/store/topics.ts",
  "shared/tuning.ts",
);
const today = { deliver, payloadOfRecords, requireTopic, tokenFor };

const asOld = (ctx) => ({ ...ctx, tuning: old.defaultTuning, caches: old.createCaches() });
const recordOf = (value: string) => ({ key: null, value: Buffer.from(value), headers: [] });

/** The value is also the idempotency key. An old function's refusal is given, not thrown, as the kernel knows only today's. */
const send = (code, value: string) => async (given) => {
  const ctx = code === old ? asOld(given) : given;
  const topic = await code.requireTopic(ctx, "t");
  const payload = code.payloadOfRecords(topic.config, [recordOf(value)], ctx.clock.now());
  const delivery = { acks: "all", timeoutMs: 20_000, token: code.tokenFor("partition", value) };
  return code.deliver(ctx, { topic, partition: 0, payload }, delivery).catch((error) => ({ kind: "failed", error }));
};

const sendToBoth = (value: string) => async (ctx) => {
  const records = range(2).map((partition) => ({ ...recordOf(value), partition }));
  const request = { topic: await requireTopic(ctx, "t"), records, acks: "all", timeoutMs: 20_000 } as const;
  return (await produceToTopic(ctx, request))[0].outcome;
};

async function oldLog(options = {}) {
  const cluster = new Cluster(options);
  new Checker(cluster);
  await cluster.call((ctx) => old.createTopic(asOld(ctx), { name: "t", partitions: 2 }));
  const { id, topic } = await cluster.call((ctx) => requirePartition(ctx, "t", 0));
  async function values(replica?: number) {
    const everything = { id, offset: "earliest", maxRecords: 1_000, maxBytes: 1_000_000, waitMs: 0, replica } as const;
    const fetched = await cluster.call((ctx) => fetchBatches(ctx, everything));
    return [...recordsOf(fetched)].map(({ value }) => Buffer.from(value).toString());
  }
  return {
    cluster,
    values,
    format: async () => (await cluster.call((ctx) => readHead(ctx, id))).format,
    seal: () => cluster.call((ctx) => maintainNow(ctx, topic, 0, 60_000)),
  };
}

const refusedByName = {
  kind: "failed",
  error: { code: "STORAGE_ERROR", message: expect.stringMatching(/head.* format 2/) },
};

test("before the upgrade, 0.1.0 can carry on from whatever today's code wrote", async () => {
  const { cluster, values, format, seal } = await oldLog();
  for (const value of range(20)) await cluster.call(sendToBoth(`${value}`));
  await seal();
  await cluster.call(send(today, "new"));
  expect(await cluster.call(send(old, "new"))).toMatchObject({ baseOffset: 20, duplicate: true });
  expect(await cluster.call(send(old, "old"))).toMatchObject({ baseOffset: 21, duplicate: false });
  expect([await format(), (await values()).length]).toEqual([1, 22]);
  expect([...cluster.objectsOf(1).keys()].filter((key) => key.startsWith("packs/"))).toEqual([]);
});

test("an old append that is on its way is fenced, and 0.1.0 then refuses the head by name", async () => {
  const { cluster, values, format } = await oldLog();
  await cluster.call(send(old, "first"));
  const frozen = await pauseAt(cluster, isAppend, send(old, "late"));
  await cluster.call(upgradeFormat);
  await cluster.call(sendToBoth("packed"));
  expect(await format()).toBe(2);
  expect(await frozen.resume()).toMatchObject(refusedByName);
  expect(await cluster.call(send(old, "later"))).toMatchObject(refusedByName);
  expect(await cluster.call(send(today, "first"))).toMatchObject({ baseOffset: 0, duplicate: true });
  expect(await cluster.call(send(today, "late"))).toMatchObject({ baseOffset: 2, duplicate: false });
  expect(await values()).toEqual(["first", "packed", "late"]);
});

test.each(range(10))(
  "writes of both releases race across the upgrade, and each is stored once (seed %i)",
  async (seed) => {
    const random = new RandomSource(seed);
    const { cluster, values, format, seal } = await oldLog({ seed, latencyMs: () => 1 + random.below(40) });
    const acknowledged: string[] = [];
    const oldOutcomes = new Set<string>();

    async function keepSending(name: string, work) {
      for (const value of range(12).map((turn) => `${name} ${turn}`)) {
        let outcome = await cluster.invoke("api", work(value));
        if (name.startsWith("old")) {
          oldOutcomes.add(outcome.kind);
          // The client's retry reaches a new function.
          if (outcome.kind === "failed") outcome = await cluster.invoke("api", send(today, value));
        }
        expect(outcome).toMatchObject({ kind: "written" });
        acknowledged[outcome.baseOffset] = value;
      }
    }
    await cluster.run(
      Promise.all([
        ...range(3).map((each) => keepSending(`old ${each}`, (value) => send(old, value))),
        keepSending("new", (value) => send(today, value)),
        keepSending("packed", sendToBoth),
        cluster.sleep(300 + random.below(600)).then(() => cluster.invoke("api", upgradeFormat)),
      ]),
    );
    expect([await format(), oldOutcomes, acknowledged.length]).toEqual([2, new Set(["written", "failed"]), 60]);
    expect(await values()).toEqual(acknowledged);
    await seal();
    for (const replica of [1, 2, 3]) expect(await values(replica)).toEqual(acknowledged);
  },
);
