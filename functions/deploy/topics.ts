import { alterTopic, createTopic, deleteTopic } from "../../engine/admin/topics.ts";
import type { Context } from "../../shared/ports/context.ts";
import { findTopic } from "../../shared/store/table/topics.ts";
import type { TopicDeclaration } from "./declaration.ts";

const replicationFactorDefault = 3;

export async function ensureTopic(ctx: Context, wanted: TopicDeclaration, before?: TopicDeclaration): Promise<void> {
  const { name, partitions, config } = wanted;
  const topic = await findTopic(ctx, name);
  if (!topic) {
    const replicationFactor = wanted.replicationFactor ?? Math.min(replicationFactorDefault, ctx.brokers.size);
    await createTopic(ctx, { name, partitions, replicationFactor, config });
    return;
  }
  if (wanted.replicationFactor !== undefined && wanted.replicationFactor !== topic.replicationFactor) {
    throw new Error(
      `The topic ${name} exists with a replication factor of ${topic.replicationFactor}, which a deploy cannot change. ` +
        "Reassign its partitions to give them other replicas.",
    );
  }
  const resets = Object.fromEntries(Object.keys(before?.config ?? {}).map((setting) => [setting, null]));
  // Fewer partitions are no error, or a deploy that had added some could never be rolled back.
  await alterTopic(ctx, name, {
    partitions: Math.max(partitions, topic.partitionCount),
    config: { ...resets, ...config },
  });
}

export async function releaseTopic(ctx: Context, { name, deleteOnRemoval }: TopicDeclaration): Promise<void> {
  if (deleteOnRemoval && (await findTopic(ctx, name))) await deleteTopic(ctx, name);
}
