import { createTopic } from "../../engine/admin/topics.ts";
import { fetchBatches } from "../../engine/leader/fetch.ts";
import { deliver } from "../../engine/leader/produce-topic.ts";
import { limits } from "../../shared/limits.ts";
import type { Context } from "../../shared/ports/context.ts";
import { requirePartition } from "../../shared/store/table/topics.ts";
import { Cluster, type ClusterOptions, type Work } from "../../test/simulator/kernel/cluster.ts";
import { payloadOf } from "./clients.ts";
import { Meter } from "./meter.ts";

/** A cluster for counting the calls of one function run. Nothing runs in the background. */
export class CountedCluster extends Cluster {
  readonly #meter = new Meter(this.table, 1);

  constructor(options: Partial<ClusterOptions> = {}) {
    super(options);
    this.callObservers.push((call, result) => this.#meter.count(call, result));
  }

  addTopic(fields: Parameters<typeof createTopic>[1]) {
    return this.call((ctx) => createTopic(ctx, fields));
  }

  async measure<T>(work: Work<T>) {
    this.#meter.reset();
    const answer = await this.call(work);
    const { calls, usage } = this.#meter;
    return { answer, calls, usage, total: Object.values(calls).reduce((total, count) => total + count, 0) };
  }
}

/** One record of 1 KiB to partition 0, with `acks=all` unless told otherwise. */
export const producing =
  (name: string, more: Partial<Parameters<typeof deliver>[2]> = {}) =>
  async (ctx: Context) => {
    const { topic } = await requirePartition(ctx, name, 0);
    const target = { topic, partition: 0, payload: payloadOf(1_024, ctx.clock.now()) };
    const outcome = await deliver(ctx, target, { acks: "all", timeoutMs: limits.timeoutMsMax, ...more });
    if (outcome.kind === "failed") throw outcome.error;
    return outcome;
  };

export const fetching =
  (name: string, offset: number, maxRecords = 1) =>
  async (ctx: Context) => {
    const { id } = await requirePartition(ctx, name, 0);
    return fetchBatches(ctx, { id, offset, maxRecords, maxBytes: limits.storedBatchBytesMax, waitMs: 0 });
  };
