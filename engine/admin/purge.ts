import type { Context } from "../../shared/ports/context.ts";
import type { ObjectStore } from "../../shared/ports/objects.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import { topicFolder } from "../../shared/store/objects/object-keys.ts";
import { allowedFormat } from "../../shared/store/table/cluster-format.ts";
import { headKey } from "../../shared/store/table/heads.ts";
import { historyPk } from "../../shared/store/table/history.ts";
import { collectPacksSoon } from "../../shared/store/table/pack-plan.ts";
import { deleteWhere } from "../../shared/store/table/paging.ts";
import { type PendingDeletion, updatePendingDeletion } from "../../shared/store/table/pending-deletions.ts";
import { scheduleKey } from "../../shared/store/table/schedule.ts";
import { tokensPk } from "../../shared/store/table/tokens.ts";
import { removeTopic } from "../../shared/store/table/topics.ts";
import { unhealthyKey } from "../../shared/store/table/unhealthy.ts";
import { attempt } from "../../shared/store-error.ts";
import type { Deadline } from "../../shared/waiting.ts";

const partitionsAtOnce = 16;

/** Removes as much of a deleted topic as the time allows. */
export async function purgeTopic(ctx: Context, deletion: PendingDeletion, deadline: Deadline): Promise<void> {
  const { topic, topicId, partitionCount } = deletion;
  // The function that marked the topic deleted may have crashed before this step, so repeat it.
  await removeTopic(ctx, topic, topicId);
  let next = deletion.nextPartition;
  while (next < partitionCount && !deadline.passed) {
    const length = Math.min(partitionsAtOnce, partitionCount - next);
    const ids = Array.from({ length }, (_, index) => ({ topic, topicId, partition: next + index }));
    if ((await Promise.all(ids.map((id) => purgeItems(ctx, id, deadline)))).every(Boolean)) next += length;
  }
  // Its slices lie in packs that other topics share.
  if (next === partitionCount && (await allowedFormat(ctx)) >= 2) await collectPacksSoon(ctx);
  const emptied = next === partitionCount && (await purgeObjects(ctx, deletion, deadline));
  const now = ctx.clock.now();
  const nextPass = {
    passesLeft: deletion.passesLeft - 1,
    nextPartition: 0,
    dueAt: now + ctx.tuning.idempotenceWindowMs,
  };
  await updatePendingDeletion(ctx, { ...deletion, ...(emptied ? nextPass : { nextPartition: next, dueAt: now }) });
}

/** False if the deadline came first. The head goes first, which stops appends, and the schedule last. */
export async function purgeItems(ctx: Context, id: PartitionId, deadline: Deadline): Promise<boolean> {
  await ctx.table.delete(headKey(id));
  await ctx.table.delete(unhealthyKey(id));
  const emptied = await Promise.all(
    [historyPk(id), tokensPk(id)].map((pk) => deleteWhere(ctx.table, { pk }, deadline)),
  );
  return emptied.every(Boolean) && ctx.table.delete(scheduleKey(id));
}

async function purgeObjects(ctx: Context, deletion: PendingDeletion, deadline: Deadline): Promise<boolean> {
  const brokers = [...ctx.brokers.values()];
  const emptied = await Promise.all(
    brokers.map(({ objects }) => attempt(emptyFolder(objects, topicFolder(deletion), deadline))),
  );
  return emptied.every((result) => result === true);
}

async function emptyFolder(objects: ObjectStore, folder: string, deadline: Deadline): Promise<boolean> {
  let cursor: string | undefined;
  do {
    const page = await objects.list(folder, cursor);
    if (page.keys.length > 0) await objects.delete(page.keys);
    cursor = page.cursor;
  } while (cursor !== undefined && !deadline.passed);
  return cursor === undefined;
}
