import { mapLimited } from "../../shared/concurrency.ts";
import { asLogError, LogError } from "../../shared/errors.ts";
import { shortHash } from "../../shared/hash.ts";
import { partitionForKey } from "../../shared/kafka/partitioner.ts";
import type { Context } from "../../shared/ports/context.ts";
import { partitionOf, type Topic } from "../../shared/protocol/topic.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { type RoutingRecord, recordRouting, tokenFor } from "../../shared/store/table/tokens.ts";
import { StoreError } from "../../shared/store-error.ts";
import { Deadline } from "../../shared/waiting.ts";
import { checkRecords, checkTimestamps, digestOf, type Payload, payloadOfRecords, type SentRecord } from "./payload.ts";
import { type ProduceOutcome, produce } from "./produce.ts";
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

export type TopicRequest = Readonly<{
  topic: Topic;
  records: readonly RoutedRecord[];
  acks: Acks;
  timeoutMs: number;
  idempotencyKey?: string | undefined;
  /** Stands in for the records' digest, when a retry may differ from the first request in ways that do not count. */
  digest?: string | undefined;
}>;

/** One partition's records. `indexes` are their positions in the request. */
type PartitionBatch = Readonly<{ partition: number; indexes: readonly number[]; payload: Payload }>;

export type PartitionOutcome = Omit<PartitionBatch, "payload"> & Readonly<{ outcome: Outcome }>;

/** Each one holds a few sockets, and up to one follower function a replica. */
const partitionsAtOnceMax = 32;

/** Appends to one partition or, with `acks=0`, queues for it. */
export async function deliver(
  ctx: Context,
  target: Readonly<{ topic: Topic; partition: number; payload: Payload }>,
  { acks, timeoutMs, token, expectedOffset }: Delivery,
): Promise<Outcome> {
  const { topic, partition, payload } = target;
  if (acks !== 0) {
    return produce(ctx, { id: partitionOf(topic, partition), payload, acks, token, expectedOffset, timeoutMs });
  }
  try {
    await enqueue(ctx, { ...target, token });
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
  const { topic, acks, idempotencyKey } = request;
  const deadline = new Deadline(ctx.clock, request.timeoutMs);
  checkRecords(topic.config, request.records);
  checkTimestamps(topic.config, request.records, ctx.clock.now());
  checkPartitions(topic, request.records);
  const token = idempotencyKey === undefined ? undefined : tokenFor("topic", idempotencyKey);
  const batches =
    token === undefined
      ? split(ctx, request, topic.partitionCount, Math.floor(ctx.random.fraction() * topic.partitionCount))
      : await splitAsRecorded(ctx, request, token);
  return mapLimited(batches, partitionsAtOnceMax, async ({ partition, indexes, payload }) => {
    const outcome = deadline.passed
      ? neverTried(request)
      : await deliver(ctx, { topic, partition, payload }, { acks, token, timeoutMs: deadline.remainingMs });
    return { partition, indexes, outcome };
  });
}

function neverTried({ timeoutMs }: TopicRequest): Outcome {
  const detail = `The ${timeoutMs} ms of timeoutMs ran out before this partition's turn`;
  return { kind: "failed", error: new LogError("REQUEST_TIMED_OUT", detail, { written: "no" }) };
}

function checkPartitions({ name, partitionCount }: Topic, records: readonly RoutedRecord[]): void {
  const index = records.findIndex(({ partition = 0 }) => partition >= partitionCount);
  if (index === -1) return;
  throw new LogError(
    "UNKNOWN_TOPIC_OR_PARTITION",
    `records[${index}] names partition ${records[index]?.partition}, and ${name} has 0 to ${partitionCount - 1}`,
  );
}

/** The split comes before the routing record is written, so that a request which is refused does not use up its key. */
async function splitAsRecorded(ctx: Context, request: TopicRequest, token: string): Promise<PartitionBatch[]> {
  const { topic, records } = request;
  const splitOver = (count: number) => split(ctx, request, count, partitionForKey(Buffer.from(token), count));
  const batches = splitOver(topic.partitionCount);
  const named = records.map((record) => record.partition).join();
  const digest = request.digest ?? shortHash(16, digestOf(records), named);
  const wanted = { digest, partitionCount: topic.partitionCount, partition: batches[0]?.partition ?? 0 };
  const routing = await recordRouting(ctx, topic.id, token, wanted);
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
  request: TopicRequest,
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
