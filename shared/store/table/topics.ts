import { LogError } from "../../errors.ts";
import type { Context } from "../../ports/context.ts";
import { absent, all, type Condition, equals, exists, type Item, itemIsNew, type Key } from "../../ports/table.ts";
import type { PartitionId } from "../../protocol/head.ts";
import { partitionOf, type Topic, topicNameLengthMax } from "../../protocol/topic.ts";
import { defaultConfig } from "../../protocol/topic-config.ts";
import { retrying } from "../../retry.ts";
import { formats, openItem } from "../format.ts";
import { type Paging, queryAll, queryFirst, queryPage } from "./paging.ts";
import { refuseIfFrozen } from "./restore-guard.ts";

/** A position in the list of every topic's partitions. */
export type PartitionCursor = Readonly<{ topic: string; partition: number }>;

export const firstPartition: PartitionCursor = { topic: "-", partition: 0 };

const topicsPk = "topics";
/** Transactions share this part of the index, after every topic's name, so a sweep needs no call to see there are none. */
export const unfinishedIpk = "unfinished";
export const unfinishedTransactionPrefix = "~";

/** As in Kafka, names that differ only by `.` and `_` collide. */
export const collisionName = (name: string): string => name.replaceAll(".", "_");

const topicKey = (name: string): Key => ({ pk: topicsPk, sk: collisionName(name) });

/** Whatever holds the name now: perhaps a colliding name, or a topic that is still being made. */
export async function readTopicItem(ctx: Context, name: string): Promise<Topic | undefined> {
  if (name.length === 0 || name.length > topicNameLengthMax) return undefined;
  const item = await ctx.table.get(topicKey(name));
  return item && topicOf(item);
}

export async function findTopic(ctx: Context, name: string): Promise<Topic | undefined> {
  // Timed from before the read, so that a change which waits out the cache's life is seen everywhere.
  const at = ctx.clock.now();
  const cached = ctx.caches.topics.get(name);
  if (cached && at >= cached.at && at - cached.at < ctx.tuning.topicCacheMs) return cached.value;
  const topic = await readTopicItem(ctx, name);
  if (topic?.name !== name || !isUsable(topic)) return undefined;
  ctx.caches.topics.set(name, { value: topic, at });
  return topic;
}

export async function requireTopic(ctx: Context, name: string): Promise<Topic> {
  const [topic] = await Promise.all([findTopic(ctx, name), refuseIfFrozen(ctx)]);
  if (!topic) throw unknownTopic(name);
  return topic;
}

/** Does the reads of `requireTopic` early. What goes wrong is left for that call to meet and report. */
export async function readTopicAhead(ctx: Context, name: string): Promise<void> {
  if (ctx.tuning.topicCacheMs > 0) await Promise.allSettled([requireTopic(ctx, name)]);
}

export const unknownTopic = (name: string): LogError =>
  new LogError("UNKNOWN_TOPIC_OR_PARTITION", `there is no topic ${JSON.stringify(name)}`);

export async function requirePartition(ctx: Context, name: string, partition: number) {
  const topic = await requireTopic(ctx, name);
  const id = partitionIn(topic, partition);
  if (id instanceof LogError) throw id;
  return { topic, id };
}

export function partitionIn(topic: Topic, partition: number): PartitionId | LogError {
  if (Number.isInteger(partition) && partition >= 0 && partition < topic.partitionCount)
    return partitionOf(topic, partition);
  const detail = `topic ${topic.name} has partitions 0 to ${topic.partitionCount - 1}, not ${partition}`;
  return new LogError("UNKNOWN_TOPIC_OR_PARTITION", detail);
}

export async function listTopics(ctx: Context, paging: Paging) {
  const { items, nextCursor } = await queryPage(ctx.table, { pk: topicsPk }, paging);
  return { topics: items.map(topicOf).filter(isUsable), nextCursor };
}

export async function allTopics(ctx: Context): Promise<Topic[]> {
  const topics: Topic[] = [];
  for await (const item of queryAll(ctx.table, { pk: topicsPk })) topics.push(topicOf(item));
  return topics;
}

/** Up to `limit` partitions from `cursor` on, and where the rest begin. */
export async function partitionsFrom(ctx: Context, cursor: PartitionCursor, limit: number) {
  const from = topicKey(cursor.topic).sk;
  const ids: PartitionId[] = [];
  for await (const item of queryAll(ctx.table, { pk: topicsPk, from, limit: limit + 1 })) {
    const topic = topicOf(item);
    for (let partition = item.sk === from ? cursor.partition : 0; partition < topic.partitionCount; partition++) {
      if (ids.length === limit) return { ids, next: { topic: topic.name, partition } };
      ids.push(partitionOf(topic, partition));
    }
  }
  return { ids, next: undefined };
}

export async function unfinishedWork(ctx: Context, limit: number) {
  const items = await queryFirst(ctx.table, { pk: unfinishedIpk, index: true, limit });
  const topics = items.filter(({ pk }) => pk === topicsPk).map(topicOf);
  return { topics, mayHaveTransactions: topics.length < items.length || items.length === limit };
}

/** Stores `topic` in the place of `previous`, and gives what holds the name afterwards. */
export async function writeTopic(ctx: Context, topic: Topic, previous: Topic | undefined): Promise<Topic | undefined> {
  const key = topicKey(topic.name);
  const index = topic.unfinished && { ipk: unfinishedIpk, isk: key.sk };
  const item = { ...key, ...index, f: formats.topic, topic };
  const written = await retrying(ctx, () => ctx.table.put(item, previous ? isStill(previous) : itemIsNew));
  ctx.caches.topics.delete(topic.name);
  return written.item && topicOf(written.item);
}

export async function removeTopic(ctx: Context, name: string, topicId: string): Promise<void> {
  await retrying(ctx, () => ctx.table.delete(topicKey(name), equals(["topic", "id"], topicId)));
  ctx.caches.topics.delete(name);
}

function isStill(topic: Topic): Condition {
  const stage = topic.unfinished ? exists : absent;
  return all(
    equals(["topic", "id"], topic.id),
    equals(["topic", "version"], topic.version),
    stage(["topic", "unfinished"]),
  );
}

/** A topic that was stored before a setting existed has that setting's default. */
function topicOf(item: Item): Topic {
  const { topic } = openItem<{ topic: Topic }>("topic", item);
  return { ...topic, config: { ...defaultConfig(topic.replicationFactor), ...topic.config } };
}

const isUsable = (topic: Topic): boolean => topic.partitionCount > 0;
