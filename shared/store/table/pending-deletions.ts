import type { Context } from "../../ports/context.ts";
import { exists } from "../../ports/table.ts";
import type { Topic } from "../../protocol/topic.ts";
import { retrying } from "../../waiting.ts";
import { formats, openItem } from "../format.ts";
import { queryFirst, sortable } from "./paging.ts";

/** A deleted topic whose items and objects are still to be removed. */
export type Grave = Readonly<{
  topic: string;
  topicId: string;
  dueAt: number;
  /** A second pass, after a time that outlasts even a frozen function, removes what was written late. */
  passesLeft: number;
  partitionCount: number;
  nextPartition: number;
}>;

const gravesIpk = "graves";
const graveKey = (topicId: string) => ({ pk: `grave#${topicId}`, sk: "grave" });

const itemOf = (grave: Grave) => ({
  ...graveKey(grave.topicId),
  ipk: gravesIpk,
  isk: sortable(grave.dueAt),
  f: formats["pending deletion"],
  grave,
});

export async function digGrave(ctx: Context, topic: Topic): Promise<void> {
  const partitionCount = topic.partitionCount + (topic.unfinished?.newPartitions.length ?? 0);
  const grave = { topic: topic.name, topicId: topic.id, dueAt: 0, passesLeft: 2, partitionCount, nextPartition: 0 };
  await retrying(ctx, () => ctx.table.put(itemOf(grave)));
}

export async function updateGrave(ctx: Context, grave: Grave): Promise<void> {
  if (grave.passesLeft > 0) await ctx.table.put(itemOf(grave), exists("pk"));
  else await ctx.table.delete(graveKey(grave.topicId));
}

export async function hasGrave(ctx: Context, topicId: string): Promise<boolean> {
  return (await ctx.table.get(graveKey(topicId))) !== undefined;
}

export async function gravesDue(ctx: Context, limit: number): Promise<Grave[]> {
  const items = await queryFirst(ctx.table, { pk: gravesIpk, index: true, to: sortable(ctx.clock.now()), limit });
  return items.map((item) => openItem<{ grave: Grave }>("pending deletion", item).grave);
}
