import type { Context } from "../../ports/context.ts";
import { exists } from "../../ports/table.ts";
import type { Topic } from "../../protocol/topic.ts";
import { retrying } from "../../retry.ts";
import { formats, openItem } from "../format.ts";
import { queryFirst, sortable } from "./paging.ts";

/** A deleted topic whose items and objects are still to be removed. */
export type PendingDeletion = Readonly<{
  topic: string;
  topicId: string;
  dueAt: number;
  /** A second pass, after a time that outlasts even a frozen function, removes what was written late. */
  passesLeft: number;
  partitionCount: number;
  nextPartition: number;
}>;

const deletionsIpk = "graves";
const deletionKey = (topicId: string) => ({ pk: `grave#${topicId}`, sk: "grave" });

const itemOf = (deletion: PendingDeletion) => ({
  ...deletionKey(deletion.topicId),
  ipk: deletionsIpk,
  isk: sortable(deletion.dueAt),
  f: formats["pending deletion"],
  grave: deletion,
});

export async function markTopicDeleted(ctx: Context, topic: Topic): Promise<void> {
  const partitionCount = topic.partitionCount + (topic.unfinished?.newPartitions.length ?? 0);
  const deletion = { topic: topic.name, topicId: topic.id, dueAt: 0, passesLeft: 2, partitionCount, nextPartition: 0 };
  await retrying(ctx, () => ctx.table.put(itemOf(deletion)));
}

export async function updatePendingDeletion(ctx: Context, deletion: PendingDeletion): Promise<void> {
  if (deletion.passesLeft > 0) await ctx.table.put(itemOf(deletion), exists("pk"));
  else await ctx.table.delete(deletionKey(deletion.topicId));
}

export async function isPendingDeletion(ctx: Context, topicId: string): Promise<boolean> {
  return (await ctx.table.get(deletionKey(topicId))) !== undefined;
}

export async function deletionsDue(ctx: Context, limit: number): Promise<PendingDeletion[]> {
  const items = await queryFirst(ctx.table, { pk: deletionsIpk, index: true, to: sortable(ctx.clock.now()), limit });
  return items.map((item) => openItem<{ grave: PendingDeletion }>("pending deletion", item).grave);
}
