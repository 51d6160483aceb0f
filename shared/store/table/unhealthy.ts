import type { Context } from "../../ports/context.ts";
import { any, atMost, itemIsNew, type Key } from "../../ports/table.ts";
import type { BrokerId, Head, PartitionId } from "../../protocol/head.ts";
import { damagedReplicas, type HealthIssue, healthIssuesOf } from "../../protocol/health.ts";
import { formats, openItem } from "../format.ts";
import { queryAll, sortable } from "./paging.ts";

/** One item for each partition in trouble, so that finding them costs nothing for the healthy ones. */
export type UnhealthyPartition = Readonly<{
  sk: string;
  id: PartitionId;
  version: number;
  ailments: readonly HealthIssue[];
  damaged?: readonly BrokerId[];
}>;

const unhealthyPk = "ailing";

export function unhealthyKey(id: PartitionId): Key {
  return { pk: unhealthyPk, sk: `${id.topic}#${sortable(id.partition)}#${id.topicId}` };
}

/** Makes the list agree with `head`, unless a newer head has already had its say. */
export async function noteHealth(ctx: Context, head: Head): Promise<void> {
  const key = unhealthyKey(head.id);
  const ailments = healthIssuesOf(head);
  const item = await ctx.table.get(key);
  const noted = item && openItem<UnhealthyPartition>("unhealthy partition", item);
  const damaged = damagedReplicas(head);
  if (String([noted?.ailments, noted?.damaged]) === String([ailments, damaged])) return;
  const notOverNewer = any(itemIsNew, atMost("version", head.version));
  if (ailments.length === 0) await ctx.table.delete(key, notOverNewer);
  else
    await ctx.table.put(
      { ...key, f: formats["unhealthy partition"], id: head.id, version: head.version, ailments, damaged },
      notOverNewer,
    );
}

export async function* unhealthyPartitions(ctx: Context, from?: string): AsyncGenerator<UnhealthyPartition> {
  for await (const item of queryAll(ctx.table, { pk: unhealthyPk, from }))
    yield openItem<UnhealthyPartition>("unhealthy partition", item);
}
