import type { Context } from "../../ports/context.ts";
import { any, atMost, type Item, itemIsNew, type Key } from "../../ports/table.ts";
import type { BrokerId, Head, PartitionId } from "../../protocol/head.ts";
import { damagedReplicas, type HealthIssue, healthIssuesOf } from "../../protocol/health.ts";
import { formats, openItem } from "../format.ts";
import { queryAll, sortable } from "./paging.ts";

/** One item for each partition in trouble, so that finding them costs nothing for the healthy ones. */
export type UnhealthyPartition = Readonly<{
  sk: string;
  id: PartitionId;
  version: number;
  issues: readonly HealthIssue[];
  damaged?: readonly BrokerId[];
}>;

/** The item stores `issues` under another name. */
type StoredPartition = Omit<UnhealthyPartition, "issues"> & Readonly<{ ailments: readonly HealthIssue[] }>;

function decode(item: Item): UnhealthyPartition {
  const { ailments, ...rest } = openItem<StoredPartition>("unhealthy partition", item);
  return { ...rest, issues: ailments };
}

const unhealthyPk = "ailing";

export function unhealthyKey(id: PartitionId): Key {
  return { pk: unhealthyPk, sk: `${id.topic}#${sortable(id.partition)}#${id.topicId}` };
}

/** Makes the list agree with `head`, unless the list already reflects a newer head. */
export async function noteHealth(ctx: Context, head: Head): Promise<void> {
  const key = unhealthyKey(head.id);
  const issues = healthIssuesOf(head);
  const item = await ctx.table.get(key);
  const noted = item && decode(item);
  const damaged = damagedReplicas(head);
  if (String([noted?.issues, noted?.damaged]) === String([issues, damaged])) return;
  const notOverNewer = any(itemIsNew, atMost("version", head.version));
  if (issues.length === 0) await ctx.table.delete(key, notOverNewer);
  else
    await ctx.table.put(
      { ...key, f: formats["unhealthy partition"], id: head.id, version: head.version, ailments: issues, damaged },
      notOverNewer,
    );
}

export async function* unhealthyPartitions(ctx: Context, from?: string): AsyncGenerator<UnhealthyPartition> {
  for await (const item of queryAll(ctx.table, { pk: unhealthyPk, from })) yield decode(item);
}
