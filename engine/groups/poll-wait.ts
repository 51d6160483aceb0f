import type { Context } from "../../shared/ports/context.ts";
import type { Key } from "../../shared/ports/table.ts";
import type { Cursor } from "../../shared/protocol/groups/cursor.ts";
import { cursorKey } from "../../shared/store/table/cursors.ts";
import { groupKey } from "../../shared/store/table/groups.ts";
import { headKey } from "../../shared/store/table/heads.ts";
import type { LongPoll } from "../leader/long-poll.ts";
import type { RecordSink } from "./gather.ts";
import { type MemberSession, refreshSession, waitingRenewalMs } from "./member-session.ts";
import { claim, isOwnedBy, type MemberCursors, readOwnCursors, release } from "./ownership.ts";
import type { PollRead } from "./poll-read.ts";

/** Nothing wakes a waiting poll for a new partition, or for a broker that works again. */
const sleepMsMax = 2_000;

/** Records, or a reset that the member must hear of. */
export const hasData = ({ sink, outcomes }: PollRead<RecordSink>): boolean =>
  sink.count > 0 || outcomes.some(({ cursor, offsetReset }) => offsetReset || (cursor.untold && cursor.lastReset));

/** Reads again at every change, until there is data, the wait is over, or there are other items to watch. */
export async function waitForData<Sink extends RecordSink>(
  ctx: Context,
  first: PollRead<Sink>,
  wait: LongPoll,
  read: (own: MemberCursors) => Promise<PollRead<Sink>>,
): Promise<PollRead<Sink>> {
  const keys = keysToWatch(first);
  let last = first;
  async function readAgain(): Promise<boolean> {
    last = await read(await refreshCursors(ctx, last));
    return hasData(last) || JSON.stringify(keysToWatch(last)) !== JSON.stringify(keys);
  }
  await wait.repeat(keys, readAgain, () => sleepMs(ctx, last.session));
  return last;
}

function keysToWatch({ session, cursors }: MemberCursors): Key[] {
  const { group } = session;
  const keyOf = (cursor: Cursor) =>
    isOwnedBy(session, cursor) && !cursor.pending ? headKey(cursor.id) : cursorKey(group, cursor.id);
  return [groupKey(group.name), ...(group.paused ? [] : cursors.map(keyOf))];
}

function sleepMs(ctx: Context, { member, nextExpiry }: MemberSession): number {
  const dueAt = Math.min(nextExpiry, member.renewedAt + waitingRenewalMs(member));
  return Math.max(1, Math.min(sleepMsMax, dueAt - ctx.clock.now()));
}

/** A member that is waiting has no records in hand, so it can hand partitions over at once. */
async function refreshCursors(ctx: Context, earlier: MemberCursors): Promise<MemberCursors> {
  const session = await refreshSession(ctx, earlier.session);
  const isSameGeneration = session.group.generation === earlier.session.group.generation;
  if (isSameGeneration && earlier.cursors.every((cursor) => isOwnedBy(session, cursor))) return { ...earlier, session };
  return release(ctx, { session, cursors: await claim(ctx, session, await readOwnCursors(ctx, session)) });
}
