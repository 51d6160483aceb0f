import { mapLimited } from "../../shared/concurrency.ts";
import { asLogError, LogError } from "../../shared/errors.ts";
import { shortHash } from "../../shared/hash.ts";
import { partitionForKey } from "../../shared/kafka/partitioner.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Payload, ProduceOutcome } from "../../shared/protocol/produce.ts";
import { partitionOf, type Topic } from "../../shared/protocol/topic.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { findRouting, type RoutingRecord, recordRouting, tokenFor } from "../../shared/store/table/tokens.ts";
import { StoreError } from "../../shared/store-error.ts";
import { Deadline } from "../../shared/waiting.ts";
import { checkRecords, checkTimestamps, digestOf, payloadOfRecords, type SentRecord } from "./payload.ts";
import { produceMany } from "./produce-many.ts";
import { enqueue } from "./queue.ts";
import { TokenSearch } from "./token-search.ts";

export type Acks = 0 | 1 | "all";

export type RoutedRecord = SentRecord & Readonly<{ partition?: number | undefined }>;

/** What became of one partition's records. */
export type Outcome = ProduceOutcome | Readonly<{ kind: "queued" }>;

export type Delivery = Readonly<{
  acks: Acks;
  timeoutMs: number;
  token?: string | undefined;
  expectedOffset?: number | undefined;
}>;

export type TopicRecords = Readonly<{
  topic: Topic;
  records: readonly RoutedRecord[];
  /** Stands in for the records' digest, when a retry may differ from the first request in ways that do not count. */
  digest?: string | undefined;
}>;

export type TopicRequest = TopicRecords &
  Readonly<{ acks: Acks; timeoutMs: number; idempotencyKey?: string | undefined }>;

/** One partition's records. `indexes` are their positions in the request. */
type PartitionBatch = Readonly<{ partition: number; indexes: readonly number[]; payload: Payload }>;

export type PartitionOutcome = Omit<PartitionBatch, "payload"> & Readonly<{ outcome: Outcome }>;

type Target = Readonly<{ topic: Topic; partition: number; payload: Payload; token?: string | undefined }>;

const sendsAtOnce = 32;

/** Appends to one partition or, with `acks=0`, queues for it. */
export async function deliver(ctx: Context, target: Target, delivery: Delivery): Promise<Outcome> {
  const [outcome] = await deliverAll(ctx, [{ ...target, token: delivery.token }], delivery);
  if (!outcome) throw new Error("a partition was left without an outcome");
  return outcome;
}

function deliverAll(ctx: Context, targets: readonly Target[], delivery: Omit<Delivery, "token">): Promise<Outcome[]> {
  const { acks, timeoutMs, expectedOffset } = delivery;
  if (acks === 0) {
    const deadline = new Deadline(ctx.clock, timeoutMs);
    return mapLimited(targets, sendsAtOnce, (target) => queue(ctx, target, deadline));
  }
  const requests = targets.map(({ topic, partition, payload, token }) => {
    return { id: partitionOf(topic, partition), payload, acks, token, expectedOffset, timeoutMs };
  });
  return produceMany(ctx, requests);
}

async function queue(ctx: Context, target: Target, deadline: Deadline): Promise<Outcome> {
  try {
    if (deadline.passed) throw new LogError("REQUEST_TIMED_OUT", "timeoutMs ran out before this partition's turn");
    await enqueue(ctx, target);
    return { kind: "queued" };
  } catch (error) {
    const written = error instanceof StoreError && error.failure === "unknown" ? "maybe" : "no";
    return { kind: "failed", error: asLogError(error).with({ written }) };
  }
}

/**
 * Spreads a request over a topic's partitions. It rejects only before anything is written; after that each
 * partition has its own outcome. They come in the order of their first records.
 */
export async function produceToTopic(ctx: Context, request: TopicRequest): Promise<PartitionOutcome[]> {
  return (await produceToTopics(ctx, [request], request)).flat();
}

/** The same for several topics, each named once, whose partitions share packs. Gives each topic's outcomes. */
export async function produceToTopics(
  ctx: Context,
  parts: readonly TopicRecords[],
  { acks, timeoutMs, idempotencyKey }: Pick<TopicRequest, "acks" | "timeoutMs" | "idempotencyKey">,
): Promise<PartitionOutcome[][]> {
  const deadline = new Deadline(ctx.clock, timeoutMs);
  checkParts(ctx, parts);
  const token = idempotencyKey === undefined ? undefined : tokenFor("topic", idempotencyKey);
  const routed = await mapLimited(parts, sendsAtOnce, async (part) => ({
    ...part,
    batches: await route(ctx, part, token),
  }));
  const targets = routed.flatMap(({ topic, batches }) => batches.map((batch) => ({ ...batch, topic, token })));
  const outcomes = await deliverAll(ctx, targets, { acks, timeoutMs: deadline.remainingMs });
  return routed.map(({ batches }) =>
    outcomes.splice(0, batches.length).flatMap((outcome, index) => {
      const batch = batches[index];
      return batch ? [{ partition: batch.partition, indexes: batch.indexes, outcome }] : [];
    }),
  );
}

export function checkParts(ctx: Context, parts: readonly TopicRecords[]): void {
  for (const { topic, records } of parts) {
    try {
      checkRecords(topic.config, records);
      checkTimestamps(topic.config, records, ctx.clock.now());
      checkPartitions(topic, records);
    } catch (error) {
      if (parts.length === 1 || !(error instanceof LogError)) throw error;
      throw new LogError(error.code, `For the topic ${topic.name}: ${error.message}`, error.facts);
    }
  }
}

/** Splits a topic's records by partition. With a token, a repeat is split in the same way. */
export async function route(ctx: Context, part: TopicRecords, token?: string): Promise<PartitionBatch[]> {
  const { partitionCount } = part.topic;
  if (token !== undefined) return splitAsRecorded(ctx, part, token);
  return split(ctx, part, partitionCount, Math.floor(ctx.random.fraction() * partitionCount));
}

function checkPartitions({ name, partitionCount }: Topic, records: readonly RoutedRecord[]): void {
  const index = records.findIndex(({ partition = 0 }) => partition >= partitionCount);
  if (index === -1) return;
  throw new LogError(
    "UNKNOWN_TOPIC_OR_PARTITION",
    `records[${index}] names partition ${records[index]?.partition}, and ${name} has 0 to ${partitionCount - 1}`,
    { partition: records[index]?.partition },
  );
}

/** The split comes before the routing record is written, so that a request which is refused does not use up its key. */
async function splitAsRecorded(ctx: Context, request: TopicRecords, token: string): Promise<PartitionBatch[]> {
  const { topic, records } = request;
  const splitOver = (count: number) => split(ctx, request, count, partitionForKey(Buffer.from(token), count));
  const batches = splitOver(topic.partitionCount);
  const named = records.map((record) => record.partition).join();
  const digest = request.digest ?? shortHash(16, digestOf(records), named);
  const wanted = { digest, partitionCount: topic.partitionCount, partition: batches[0]?.partition ?? 0 };
  // Records that name their partitions are always split in the same way, so they need no record of their own.
  const routing = records.every(({ partition }) => partition !== undefined)
    ? ((await findRouting(ctx, topic.id, token)) ?? wanted)
    : await recordRouting(ctx, topic.id, token, wanted);
  if (routing.digest !== digest) throw await keyReused(ctx, topic, token, routing);
  return routing.partitionCount === topic.partitionCount ? batches : splitOver(routing.partitionCount);
}

async function keyReused(ctx: Context, topic: Topic, token: string, { partition }: RoutingRecord): Promise<LogError> {
  const head = await readHead(ctx, partitionOf(topic, partition));
  const lookup = await new TokenSearch(ctx, token).findIn(head, false);
  const baseOffset = lookup.kind === "found" ? lookup.at.offset : undefined;
  const fate = baseOffset === undefined ? "was meant for" : `went to offset ${baseOffset} of`;
  const detail = `This Idempotency-Key was used for other records, the first of which ${fate} partition ${partition}`;
  return new LogError("IDEMPOTENCY_KEY_REUSED", detail, { partition, baseOffset });
}

function split(
  ctx: Context,
  request: TopicRecords,
  partitionCount: number,
  keylessPartition: number,
): PartitionBatch[] {
  const groups = new Map<number, { indexes: number[]; records: RoutedRecord[] }>();
  for (const [index, record] of request.records.entries()) {
    const partition = record.partition ?? (record.key ? partitionForKey(record.key, partitionCount) : keylessPartition);
    const group = groups.get(partition) ?? { indexes: [], records: [] };
    groups.set(partition, group);
    group.indexes.push(index);
    group.records.push(record);
  }
  const now = ctx.clock.now();
  return Array.from(groups, ([partition, { indexes, records }]) => {
    const payload = payloadOfRecords(request.topic.config, records, now);
    return { partition, indexes, payload: { ...payload, digest: request.digest ?? payload.digest } };
  });
}
