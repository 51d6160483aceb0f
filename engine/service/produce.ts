import type { Payload } from "../../shared/protocol/produce.ts";
import type { Topic } from "../../shared/protocol/topic.ts";
import { tokenFor } from "../../shared/store/table/tokens.ts";
import { requirePartition, requireTopic } from "../../shared/store/table/topics.ts";
import * as leader from "../leader/produce-topic.ts";
import { operation, partitionScope, topicScope } from "./call.ts";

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
