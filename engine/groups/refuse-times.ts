// A time given as an offset is past the end of the log, so a rewind to it would skip every unread record.

import { mapLimited } from "../../shared/concurrency.ts";
import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { SentOffset } from "../../shared/protocol/groups/cursor.ts";
import { offsetAsTime, timeMistake } from "../../shared/protocol/groups/offset-or-time.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import { callsAtOnceMax } from "../../shared/store/table/cursors.ts";
import { readHead } from "../../shared/store/table/heads.ts";

/** Refuses one offset for all of `ids`, if it looks like a time and none of them has reached it. */
export async function refuseTime(ctx: Context, ids: readonly PartitionId[], offset: number): Promise<void> {
  if (!offsetAsTime(offset)) return;
  const ends = await mapLimited(ids, callsAtOnceMax, async (id) => (await readHead(ctx, id)).logEnd);
  const mistake = timeMistake(offset, Math.max(0, ...ends));
  if (!mistake) return;
  throw new LogError("INVALID_REQUEST", `${mistake}. Reset the group to a time in that form, or to latest`);
}

/** Each offset is for the partition at the same index of `ids`. */
export async function refuseTimes(
  ctx: Context,
  ids: readonly PartitionId[],
  offsets: readonly SentOffset[],
): Promise<void> {
  await mapLimited(offsets, callsAtOnceMax, ({ offset }, at) => refuseTime(ctx, ids.slice(at, at + 1), offset));
}
