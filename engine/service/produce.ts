import { mapLimited } from "../../shared/concurrency.ts";
import { LogError, quote } from "../../shared/errors.ts";
import type { Payload } from "../../shared/protocol/produce.ts";
import { authorize, onTopic } from "../../shared/protocol/scopes.ts";
import { checkTopicName, type Topic } from "../../shared/protocol/topic.ts";
import { tokenFor } from "../../shared/store/table/tokens.ts";
import { requirePartition, requireTopic } from "../../shared/store/table/topics.ts";
import * as leader from "../leader/produce-topic.ts";
import { type Call, operation, partitionScope, topicScope } from "./call.ts";

// A request gives its records as a function, so that nothing is decoded for a topic that cannot take them.

export type PartitionProduce = Omit<leader.Delivery, "token"> &
  Readonly<{ idempotencyKey?: string; payload(topic: Topic): Payload }>;

export type TopicProduce = Omit<leader.TopicRequest, "topic" | "records"> &
  Readonly<{ records(): readonly leader.RoutedRecord[] }>;

/** Throws only before anything is written. After that, a failure is an outcome. */
export const produceToPartition = operation(
  partitionScope("produce"),
  async (
    { ctx },
    { topic: name, partition },
    { payload: payloadFor, idempotencyKey, ...delivery }: PartitionProduce,
  ) => {
    const { topic } = await requirePartition(ctx, name, partition);
    const payload = payloadFor(topic);
    const token = idempotencyKey === undefined ? undefined : tokenFor("partition", idempotencyKey);
    return {
      count: payload.count,
      outcome: await leader.deliver(ctx, { topic, partition, payload }, { ...delivery, token }),
    };
  },
);

/** Chooses each record's partition, and gives each partition's outcome. */
export const produceToTopic = operation(topicScope("produce"), async ({ ctx }, target, request: TopicProduce) => {
  const topic = await requireTopic(ctx, target.topic);
  return leader.produceToTopic(ctx, { ...request, topic, records: request.records() });
});

export type NamedRecords = Readonly<{ topic: string; records: readonly leader.RoutedRecord[] }>;

const lookUpsAtOnce = 32;

/** The same for several topics. Nothing is written unless every one exists, and the caller may produce to it. */
export async function produceToTopics(
  { ctx, caller }: Call,
  parts: readonly NamedRecords[],
  delivery: Omit<TopicProduce, "records">,
): Promise<leader.PartitionOutcome[][]> {
  const named = new Set<string>();
  for (const { topic } of parts) {
    checkTopicName(topic);
    authorize(caller, onTopic("produce", topic));
    if (named.has(topic)) throw new LogError("INVALID_REQUEST", `The topic ${quote(topic)} is listed twice`);
    named.add(topic);
  }
  const found = await mapLimited(parts, lookUpsAtOnce, async ({ topic, records }) => ({
    topic: await requireTopic(ctx, topic),
    records,
  }));
  return leader.produceToTopics(ctx, found, delivery);
}
