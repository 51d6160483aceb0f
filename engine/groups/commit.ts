import { mapLimited } from "../../shared/concurrency.ts";
import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import {
  type Cursor,
  isAt,
  isCurrent,
  movedTo,
  type Position,
  type SentOffset,
} from "../../shared/protocol/groups/cursor.ts";
import { offsetAsTime, timeMistake } from "../../shared/protocol/groups/offset-or-time.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import { callsAtOnceMax, changeCursor, readCursors } from "../../shared/store/table/cursors.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { requirePartition } from "../../shared/store/table/topics.ts";
import { confirmSession, findSession, type MemberCall, type MemberSession } from "./member-session.ts";
import { claim, isOwnedBy } from "./ownership.ts";

export type TopicPartition = Readonly<{ topic: string; partition: number }>;

export const labelOf = ({ topic, partition }: TopicPartition): string => `${topic}-${partition}`;

export const nameOf = ({ topic, partition }: TopicPartition): TopicPartition => ({ topic, partition });

export const byPartition = (offsets: readonly SentOffset[]): Map<string, SentOffset> =>
  new Map(offsets.map((sent) => [labelOf(sent), sent]));

const mayCommit = (session: MemberSession, cursor: Cursor, sent: SentOffset): boolean =>
  isOwnedBy(session, cursor) && isCurrent(cursor, sent);

/** Commits each offset that the member may, and gives the resulting cursors and the offsets that were rejected. */
export async function commit(
  ctx: Context,
  session: MemberSession,
  cursors: readonly Cursor[],
  offsets: readonly SentOffset[],
): Promise<{ cursors: Cursor[]; rejected: SentOffset[] }> {
  const open = byPartition(offsets);
  let confirmed: Promise<void> | undefined;
  const after = await mapLimited(cursors, callsAtOnceMax, async (seen) => {
    const sent = open.get(labelOf(seen.id));
    if (!sent || !mayCommit(session, seen, sent)) return seen;
    const position = await positionOf(ctx, seen, sent);
    // Check that the member still exists, now that its cursors have been read. If it is removed after this check, its
    // cursors are rewritten, and the conditional write below fails.
    confirmed ??= isAt(seen, position) ? undefined : confirmSession(ctx, session);
    await confirmed;
    const isStillOwned = (cursor: Cursor) => isOwnedBy(session, cursor) && cursor.resetCount === seen.resetCount;
    const cursor = await changeCursor(ctx, session.group, seen, (current) =>
      isStillOwned(current) && !isAt(current, position) ? movedTo(current, position) : undefined,
    );
    if (isStillOwned(cursor)) open.delete(labelOf(seen.id));
    return cursor;
  });
  return { cursors: after, rejected: [...open.values()] };
}

/** An offset sent without its epoch gets the best guess at one, so that a later truncation below it is still noticed. */
export async function positionOf(
  ctx: Context,
  { id, committed }: Cursor,
  { offset, leaderEpoch }: SentOffset,
): Promise<Position> {
  if (leaderEpoch !== undefined) return { offset, leaderEpoch };
  if (committed?.offset === offset) return committed;
  const head = await readHead(ctx, id);
  const mayBeTruncated = committed !== undefined && offset > head.logEnd;
  return { offset, leaderEpoch: mayBeTruncated ? committed.leaderEpoch : head.leaderEpoch };
}

/** Commits outside a poll. If the member may not commit one of the offsets, it commits none. */
export async function commitOffsets(ctx: Context, call: MemberCall, offsets: readonly SentOffset[]): Promise<void> {
  const session = await findSession(ctx, call);
  const found = await mapLimited(offsets, callsAtOnceMax, (sent) => requirePartition(ctx, sent.topic, sent.partition));
  const ids = found.map(({ id }) => id);
  await refuseTimes(ctx, ids, offsets);
  const cursors = await claim(ctx, session, await readCursors(ctx, session.group, ids));
  const refused = offsets.find((sent, at) => !cursors[at] || !mayCommit(session, cursors[at], sent));
  const fenced = refused ?? (await commit(ctx, session, cursors, offsets)).rejected[0];
  if (!fenced) return;
  throw new LogError(
    "FENCED_MEMBER",
    `The member does not own ${labelOf(fenced)}, or its offset there has been reset. Poll to go on`,
    { partition: fenced.partition },
  );
}

/**
 * Refuses one offset for all of `ids`, if it looks like a time and none of them has reached it. Such an offset is past
 * the end of the log, so a rewind to it would skip every unread record.
 */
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
