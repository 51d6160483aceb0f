import { expect, test } from "vitest";
import { createTopic } from "../../engine/admin/topics.ts";
import { fetchBatches, recordsOf } from "../../engine/leader/fetch.ts";
import { payloadOfRecords } from "../../engine/leader/payload.ts";
import { produce } from "../../engine/leader/produce.ts";
import { enqueue } from "../../engine/leader/queue.ts";
import { partitionOf } from "../../shared/protocol/topic.ts";
import { StoreError } from "../../shared/store-error.ts";
import { Checker } from "./check/checker.ts";
import { Cluster, type Work } from "./kernel/cluster.ts";
import { startPumps } from "./kernel/pumps.ts";

const producers = 24;
const requestsEach = 10;

test.each([1, 2, 3])(
  "everything works with ten functions at once, and throttling shrinks no ISR (seed %i)",
  async (seed) => {
    const cluster: Cluster = new Cluster({
      seed,
      concurrencyMax: 10,
      direct: false,
      warm: true,
      latencyMs: ({ service }) => cluster.random.between(1, service === "objects" ? 120 : 15),
      coldStartMs: () => 300,
    });
    const checker = new Checker(cluster);
    const isrSizes = new Set<number>();
    checker.stepObservers.push(({ head }) => isrSizes.add(head.isr.length));
    const storedBy = new Set<string>();
    cluster.callObservers.push(({ op, key, broker, caller }) => {
      const leader = checker.logs.find(({ id }) => key.includes(`/${id.partition}/0/active/`))?.head.leader;
      if (op === "put" && leader && broker !== leader) storedBy.add(caller.role.replace(/\d+$/, ""));
    });
    startPumps(cluster);
    const config = { "replica.lag.time.max.ms": 1_000 };
    const topic = await cluster.call((ctx) => createTopic(ctx, { name: "orders", partitions: 3, config }));

    /** As a client does when the front answers 429. */
    async function patiently<T>(work: Work<T>): Promise<T> {
      for (;;) {
        try {
          return await cluster.invoke("api", work);
        } catch (error) {
          if (!(error instanceof StoreError && error.failure === "throttled")) throw error;
          await cluster.sleep(cluster.random.between(10, 200));
        }
      }
    }

    async function send(producer: number) {
      const partition = producer % 3;
      const acks = (["all", "all", 1, 0] as const)[producer % 4];
      for (let request = 0; request < requestsEach; request++) {
        const value = Buffer.from(`${producer} ${request}`);
        const payload = payloadOfRecords(topic.config, [{ key: null, value, headers: [] }], cluster.now);
        if (acks === 0) await patiently((ctx) => enqueue(ctx, { topic, partition, payload }));
        else {
          const id = partitionOf(topic, partition);
          const outcome = await patiently((ctx) => produce(ctx, { id, payload, acks, timeoutMs: 25_000 }));
          expect(outcome.kind).toBe("written");
        }
      }
    }

    async function read(partition: number) {
      const id = partitionOf(topic, partition);
      const values: string[] = [];
      while (values.length < (producers / 3) * requestsEach) {
        const request = { id, offset: values.length, maxRecords: 50, maxBytes: 1 << 20, waitMs: 500 };
        const fetched = await patiently((ctx) => fetchBatches(ctx, request));
        for (const { value } of recordsOf(fetched)) values.push(Buffer.from(value ?? []).toString());
      }
      return values;
    }

    const sending = Promise.all(Array.from({ length: producers }, (_, producer) => send(producer)));
    const [, ...partitions] = await cluster.run(Promise.all([sending, read(0), read(1), read(2)]), 600_000);
    await cluster.runFor(15 * 60_000);

    for (let producer = 0; producer < producers; producer++) {
      const inOrder = Array.from({ length: requestsEach }, (_, request) => `${producer} ${request}`);
      expect(partitions[producer % 3].filter((value) => value.startsWith(`${producer} `))).toEqual(inOrder);
    }
    expect(cluster.events.get("throttled function")).toBeGreaterThan(100);
    expect([...storedBy], "followers' copies are stored by them, or by the caller").toEqual(
      expect.arrayContaining(["follower", "api"]),
    );
    expect([...isrSizes]).toEqual([3]);
    for (const { head } of checker.logs) {
      expect(head.leaderEpoch).toBe(0);
      expect(head.replicas.map(({ sealedEnd }) => sealedEnd)).toEqual([80, 80, 80]);
    }
  },
);
