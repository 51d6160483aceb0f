import { expect } from "vitest";
import { createTopic } from "../../engine/admin/topics.ts";
import { runTask } from "../../engine/controller/tasks.ts";
import { fetchBatches, recordsOf } from "../../engine/leader/fetch.ts";
import { payloadOfRecords } from "../../engine/leader/payload.ts";
import { produce } from "../../engine/leader/produce.ts";
import { maintainNow } from "../../engine/segments/maintenance.ts";
import type { Item } from "../../shared/ports/table.ts";
import { partitionOf } from "../../shared/protocol/topic.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { memoryContext } from "./memory-context.ts";

export const hourMs = 3_600_000;

/** One partition of the topic `orders` in memory, three numbered records to a segment. Nothing runs unasked. */
export async function memoryLog(config = {}, replicas = [1, 2, 3]) {
  const world = memoryContext({ unordered: true, pageKeysMax: 7, tuning: { manifestChunkSegments: 2 } });
  const { ctx, table, stores } = world;
  const sweep = () => runTask(ctx, { kind: "sweep" });
  const topic = await createTopic(ctx, {
    name: "orders",
    assignment: [replicas],
    config: { "segment.bytes": 1_200, "retention.ms": -1, ...config },
  });
  const id = partitionOf(topic, 0);
  await sweep();
  const fetch = (rest = {}) =>
    fetchBatches(ctx, { id, offset: "earliest", maxRecords: 999, maxBytes: 1e6, waitMs: 0, ...rest });
  return {
    ...world,
    id,
    sweep,
    fetch,
    head: () => readHead(ctx, id),
    seal: () => maintainNow(ctx, topic, 0, 60_000),
    values: async (rest = {}) => [...recordsOf(await fetch(rest))].map(({ value }) => Number(Buffer.from(value ?? []))),
    keys: () =>
      [...stores]
        .flatMap(([broker, store]) => store.keys().map((key) => `${broker}/${key}`))
        .filter((key) => key.includes("/orders-"))
        .sort(),
    async append(values: readonly number[]) {
      for (const value of values) {
        const record = { key: null, value: Buffer.from(String(value).padStart(300)), headers: [] };
        const payload = payloadOfRecords(topic.config, [record], ctx.clock.now());
        expect(await produce(ctx, { id, payload, acks: "all", timeoutMs: 25_000 })).toMatchObject({ kind: "written" });
      }
    },
    restore(items: readonly Item[]) {
      for (const item of table.items()) table.delete(item);
      for (const item of items) table.put(item);
    },
    /** Long enough for everything to be sealed, mirrored and collected. */
    async idle(days = 4) {
      for (let day = 0; day < days; day++) {
        world.skip(25 * hourMs);
        await sweep();
      }
    },
  };
}
