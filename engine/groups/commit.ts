import { mapLimited } from "../../shared/concurrency.ts";
import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import {
  type Cursor,
  isAt,
  isCurrent,
  movedTo,
  type Offered,
  type Place,
} from "../../shared/protocol/groups/cursor.ts";
import { callsAtOnceMax, changeCursor, readCursors } from "../../shared/store/table/cursors.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { requirePartition } from "../../shared/store/table/topics.ts";
import { confirmSession, findSession, type MemberCall, type MemberSession } from "./member-session.ts";
import { claim, isOwnedBy } from "./ownership.ts";
import { refuseTimes } from "./refuse-times.ts";

export type TopicPartition = Readonly<{ topic: string; partition: number }>;

export const labelOf = ({ topic, partition }: TopicPartition): string => `${topic}-${partition}`;

export const byPartition = (offers: readonly Offered[]): Map<string, Offered> =>
  new Map(offers.map((offered) => [labelOf(offered), offered]));

const mayCommit = (seat: MemberSession, cursor: Cursor, offered: Offered): boolean =>
  isOwnedBy(seat, cursor) && isCurrent(cursor, offered);

/** Commits each offset that the member may, and returns the cursors as they then are, with the offers that it may not. */
export async function commit(
  ctx: Context,
  seat: MemberSession,
  cursors: readonly Cursor[],
  offers: readonly Offered[],
): Promise<{ cursors: Cursor[]; rejected: Offered[] }> {
  const open = byPartition(offers);
  let confirmed: Promise<void> | undefined;
  const after = await mapLimited(cursors, callsAtOnceMax, async (seen) => {
    const offered = open.get(labelOf(seen.id));
    if (!offered || !mayCommit(seat, seen, offered)) return seen;
    const place = await placeOf(ctx, seen, offered);
    // A member that still exists after its cursors were read loses them by a write, which then fails this one.
    confirmed ??= isAt(seen, place) ? undefined : confirmSession(ctx, seat);
    await confirmed;
    const isUnfenced = (cursor: Cursor) => isOwnedBy(seat, cursor) && cursor.resetCount === seen.resetCount;
    const cursor = await changeCursor(ctx, seat.group, seen, (current) =>
      isUnfenced(current) && !isAt(current, place) ? movedTo(current, place) : undefined,
    );
    if (isUnfenced(cursor)) open.delete(labelOf(seen.id));
    return cursor;
  });
  return { cursors: after, rejected: [...open.values()] };
}

/** An offset sent without its epoch gets the best guess at one, so that a later cut below it is still noticed. */
export async function placeOf(
  ctx: Context,
  { id, committed }: Cursor,
  { offset, leaderEpoch }: Offered,
): Promise<Place> {
  if (leaderEpoch !== undefined) return { offset, leaderEpoch };
  if (committed?.offset === offset) return committed;
  const head = await readHead(ctx, id);
  const mayBeCut = committed !== undefined && offset > head.logEnd;
  return { offset, leaderEpoch: mayBeCut ? committed.leaderEpoch : head.leaderEpoch };
}

/** Commits outside a poll. If the member may not commit one of the offsets, it commits none. */
export async function commitOffsets(ctx: Context, call: MemberCall, offers: readonly Offered[]): Promise<void> {
  const seat = await findSession(ctx, call);
  const found = await mapLimited(offers, callsAtOnceMax, (offer) =>
    requirePartition(ctx, offer.topic, offer.partition),
  );
  const ids = found.map(({ id }) => id);
  await refuseTimes(ctx, ids, offers);
  const cursors = await claim(ctx, seat, await readCursors(ctx, seat.group, ids));
  const refused = offers.find((offered, at) => !cursors[at] || !mayCommit(seat, cursors[at], offered));
  const fenced = refused ?? (await commit(ctx, seat, cursors, offers)).rejected[0];
  if (!fenced) return;
  throw new LogError(
    "FENCED_MEMBER",
    `The member does not own ${labelOf(fenced)}, or its offset there has been reset. Poll to go on`,
    { partition: fenced.partition },
  );
}
