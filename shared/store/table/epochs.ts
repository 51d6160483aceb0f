import type { Context } from "../../ports/context.ts";
import { epochEnd } from "../../protocol/epoch-history.ts";
import type { EpochStart, Head, PartitionId } from "../../protocol/head.ts";
import type { Deadline } from "../../waiting.ts";
import { formats, openItem } from "../format.ts";
import { historyKey, historyRange } from "./history.ts";
import { deleteWhere, queryAll, sortable } from "./paging.ts";

// Epochs that the head has forgotten stay on record here, so that a reader who returns late still learns of a cut.

export async function recordEpoch(ctx: Context, id: PartitionId, start: EpochStart): Promise<void> {
  await ctx.table.put({ ...historyKey(id, "epoch", sortable(start.epoch)), f: formats.epoch, ...start });
}

/** The offset up to which the log is still what it was in `epoch`: the lowest at which any later epoch began. */
export async function endOfEpoch(ctx: Context, head: Head, epoch: number): Promise<number> {
  let end = epochEnd(head, epoch);
  if (epoch >= (head.epochs[0]?.epoch ?? 0)) return end;
  const from = historyKey(head.id, "epoch", sortable(epoch + 1)).sk;
  for await (const item of queryAll(ctx.table, { ...historyRange(head.id, "epoch"), from })) {
    end = Math.min(end, openItem<EpochStart>("epoch", item).startOffset);
  }
  return end;
}

/** Of the epochs that began at or below the log's start, only the newest still says anything. */
export async function collectEpochs(ctx: Context, head: Head, deadline: Deadline): Promise<boolean> {
  const range = historyRange(head.id, "epoch");
  for await (const item of queryAll(ctx.table, { ...range, descending: true })) {
    const newest = openItem<EpochStart>("epoch", item);
    if (newest.startOffset > head.logStart) continue;
    return deleteWhere(ctx.table, { ...range, to: item.sk }, deadline, (older) => older.sk !== item.sk);
  }
  return true;
}
