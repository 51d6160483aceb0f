import { createTopic } from "../../engine/admin/topics.ts";
import { describeGroup } from "../../engine/groups/describe.ts";
import { joinGroup } from "../../engine/groups/membership.ts";
import { poll } from "../../engine/groups/poll.ts";
import { resetOffsets } from "../../engine/groups/reset.ts";
import { fetchBatches, recordsOf } from "../../engine/leader/fetch.ts";
import { payloadOfRecords } from "../../engine/leader/payload.ts";
import { produce } from "../../engine/leader/produce.ts";
import { partitionOf } from "../../shared/protocol/topic.ts";
import { Cluster } from "../simulator/kernel/cluster.ts";
import { pollLimits } from "./sink.ts";

export const range = (count: number, from = 0) => Array.from({ length: count }, (_, index) => from + index);

export const offsetsOf = ({ records }) => records.list.map(({ offset }) => offset);

export const at = (partition: number, offset: number) => ({ topic: "t", partition, offset });

export const isCursorWrite = ({ writes, key }) => writes && key.startsWith("cursors#");

/** A simulated cluster with the topic `t`, and what a test does to the group `g`. Nothing runs in the background. */
export async function stage({ partitions = 1, records = 0, config = {}, ...options } = {}) {
  const cluster = new Cluster(options);
  const create = (name: string, fields = {}) => cluster.call((ctx) => createTopic(ctx, { name, ...fields }));
  const topic = await create("t", { partitions, config });
  const ids = range(partitions).map((partition) => partitionOf(topic, partition));

  /** A value that is not a whole record becomes one. */
  async function append(values, partition = 0) {
    const sent = values.map((it) => ({
      key: null,
      headers: [],
      ...(it.value === undefined ? { value: Buffer.from(`${it}`) } : it),
    }));
    const payload = payloadOfRecords(topic.config, sent, Math.floor(cluster.now));
    const produced = await cluster.call((ctx) =>
      produce(ctx, { id: ids[partition], payload, acks: "all", timeoutMs: 25_000 }),
    );
    if (produced.kind === "failed") throw produced.error;
  }
  if (records > 0) for (const partition of range(partitions)) await append(range(records), partition);

  /** Work that a test can run, or pause. */
  const joining =
    (fields = {}) =>
    (ctx) =>
      joinGroup(ctx, { group: "g", topics: ["t"], sessionTimeoutMs: 45_000, reset: "earliest", ...fields });
  const polling =
    (memberId: string, fields = {}) =>
    (ctx) =>
      poll(ctx, {
        group: "g",
        memberId,
        commit: [],
        positions: [],
        maxRecords: 500,
        waitMs: 0,
        ...pollLimits,
        ...fields,
      });
  const describe = () => cluster.call((ctx) => describeGroup(ctx, "g", () => true));
  const everything = { offset: "earliest", maxRecords: 10_000, maxBytes: 4_000_000, waitMs: 0 };
  return {
    cluster,
    ids,
    create,
    append,
    joining,
    polling,
    describe,
    join: (fields?) => cluster.call(joining(fields)),
    poll: (memberId: string, fields?) => cluster.call(polling(memberId, fields)),
    reset: (to) => cluster.call((ctx) => resetOffsets(ctx, { group: "g", ids, to, dryRun: false })),
    committed: async () => (await describe()).offsets.map(({ offset }) => offset),
    read: async (id) => [...recordsOf(await cluster.call((ctx) => fetchBatches(ctx, { id, ...everything })))],
  };
}
