import type { Context } from "../../ports/context.ts";
import { objectsOf } from "../../ports/context.ts";
import type { BrokerId } from "../../protocol/head.ts";
import type { Topic } from "../../protocol/topic.ts";
import { encodeDocument } from "./document.ts";
import { descriptionKey } from "./object-keys.ts";

/** Keeps a topic's settings beside its replicas, so that a bucket can be read without the table. */
export function putDescription(ctx: Context, broker: BrokerId, topic: Topic): Promise<void> {
  const { unfinished, ...settled } = topic;
  const partitionCount = topic.partitionCount + (unfinished?.newPartitions.length ?? 0);
  const key = descriptionKey({ topic: topic.name, topicId: topic.id });
  return objectsOf(ctx, broker).put(key, encodeDocument("topic description", { ...settled, partitionCount }));
}
