import type { Workload } from "../../cli/cost/workload.ts";
import type { GroupOffsets } from "../../engine/groups/consumed-offsets.ts";
import { fetchBatches } from "../../engine/leader/fetch.ts";
import { payloadOfRecords } from "../../engine/leader/payload.ts";
import { deliver, produceToTopic } from "../../engine/leader/produce-topic.ts";
import { transact } from "../../engine/service/transactions.ts";
import { apiLimits } from "../../functions/api/http/limits.ts";
import { limits } from "../../shared/limits.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Payload } from "../../shared/protocol/produce.ts";
import { administrator } from "../../shared/protocol/scopes.ts";
import { defaultConfig } from "../../shared/protocol/topic-config.ts";
import { tokenFor } from "../../shared/store/table/tokens.ts";
import { requirePartition, requireTopic } from "../../shared/store/table/topics.ts";
import type { Deployment } from "./deployment.ts";

export type Target = Readonly<{ topic: string; partition: number }>;

const uncompressed = { ...defaultConfig(3), "compression.type": "uncompressed" } as const;
export const delivery = { acks: "all", timeoutMs: limits.timeoutMsMax } as const;
/** A batch's header and one record's framing. */
const framingBytes = 70;

export const recordOf = (batchBytes: number) => ({
  key: null,
  value: new Uint8Array(Math.max(0, batchBytes - framingBytes)),
  headers: [],
});

/** One record that makes a stored batch of about `bytes`. */
export const payloadOf = (bytes: number, timestamp: number): Payload =>
  payloadOfRecords(uncompressed, [recordOf(bytes)], Math.floor(timestamp));

/** As the partition's route does, with `acks=all`. Gives the function's time. */
export async function produceTo(aws: Deployment, { topic: name, partition }: Target, payload: Payload, withKey = true) {
  const work = async (ctx: Context) => {
    const { topic } = await requirePartition(ctx, name, partition);
    const token = withKey ? tokenFor("partition", ctx.random.text(16)) : undefined;
    const outcome = await deliver(ctx, { topic, partition, payload }, { ...delivery, token });
    if (outcome.kind === "failed") throw outcome.error;
  };
  return (await aws.request(work, () => payload.bytes.length, name)).tookMs;
}

/** The same through the topic's route, which also looks for a routing record of the key. */
export async function produceByTopic(aws: Deployment, { topic: name, partition }: Target, bytes: number) {
  const work = async (ctx: Context) => {
    const topic = await requireTopic(ctx, name);
    const records = [{ ...recordOf(bytes), partition }];
    const [share] = await produceToTopic(ctx, { topic, records, ...delivery, idempotencyKey: ctx.random.text(16) });
    if (share?.outcome.kind === "failed") throw share.outcome.error;
  };
  return (await aws.request(work, () => bytes, name)).tookMs;
}

/** One record to each of `partitions`, in one request. */
export async function produceToEach(
  ctx: Context,
  name: string,
  partitions: readonly number[],
  bytesEach: number,
  withKey = true,
) {
  const topic = await requireTopic(ctx, name);
  const records = partitions.map((partition) => ({ ...recordOf(bytesEach), partition }));
  const idempotencyKey = withKey ? ctx.random.text(16) : undefined;
  const shares = await produceToTopic(ctx, { topic, records, ...delivery, idempotencyKey });
  for (const { outcome } of shares) if (outcome.kind === "failed") throw outcome.error;
}

export async function fetchFrom(aws: Deployment, { topic, partition }: Target, offset: number, waitMs = 0) {
  const maxBytes = limits.storedBatchBytesMax / aws.byteScale;
  const { answer } = await aws.request(
    async (ctx) => {
      const { id } = await requirePartition(ctx, topic, partition);
      return fetchBatches(ctx, { id, offset, maxRecords: 500, maxBytes, waitMs });
    },
    ({ batches }) => batches.reduce((bytes, batch) => bytes + batch.bytes.length, 0),
  );
  return answer;
}

export const callIn = (ctx: Context) => ({ ctx, caller: administrator, limits: apiLimits });

/** One record to each of `partitions`, in a one-request transaction. */
export function transactTo(
  ctx: Context,
  topic: string,
  partitions: readonly number[],
  bytesEach: number,
  group?: GroupOffsets,
) {
  const records = partitions.map((partition) => ({ ...recordOf(bytesEach), topic, partition }));
  return transact(callIn(ctx), { records, group, idempotencyKey: ctx.random.text(16), timeoutMs: limits.timeoutMsMax });
}

/** A bill for readers that fell behind would be too low. */
export function checkConsumed({ readers, pushConsumers }: Workload, produced: number, consumed: number): void {
  const due = produced * (readers + pushConsumers);
  if (consumed < 0.95 * due) throw new Error(`${consumed} of ${due} batches were read`);
}
