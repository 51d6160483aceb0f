import { mapLimited } from "../../shared/concurrency.ts";
import type { Context } from "../../shared/ports/context.ts";
import { type Cursor, released } from "../../shared/protocol/groups/cursor.ts";
import { partitionsMeantFor, partitionsOf, targetOf, topicNamesOf } from "../../shared/protocol/groups/group.ts";
import { callsAtOnceMax, changeCursors, readCursors } from "../../shared/store/table/cursors.ts";
import { acknowledgeGeneration, findMember } from "../../shared/store/table/members.ts";
import type { MemberSession } from "./member-session.ts";

/** A member with the cursors that it owns or waits for. */
export type MemberCursors = Readonly<{ session: MemberSession; cursors: readonly Cursor[] }>;

const isMeantFor = ({ group, member }: MemberSession, cursor: Cursor): boolean =>
  targetOf(group, cursor.id) === member.id;

export const isOwnedBy = ({ member }: MemberSession, cursor: Cursor): boolean => cursor.owner === member.id;

/** The cursors that the member owns or is meant to. After a rebalance, finding them means reading all in its topics. */
export async function readOwnCursors(ctx: Context, session: MemberSession): Promise<Cursor[]> {
  const { group, member } = session;
  const subscribed = topicNamesOf(member);
  const ids =
    member.generation === group.generation
      ? partitionsMeantFor(group, member.id)
      : group.topics.filter((topic) => subscribed.includes(topic.name)).flatMap(partitionsOf);
  const cursors = await readCursors(ctx, group, ids);
  return cursors.filter((cursor) => isMeantFor(session, cursor) || isOwnedBy(session, cursor));
}

/** Takes those of the partitions meant for the member that nobody is working on. */
export async function claim(ctx: Context, session: MemberSession, cursors: readonly Cursor[]): Promise<Cursor[]> {
  const { group, member } = session;
  const isWanted = (cursor: Cursor) =>
    isMeantFor(session, cursor) && !isOwnedBy(session, cursor) && cursor.generation <= group.generation;
  const absent = await absentOwners(ctx, session, cursors.filter(isWanted));
  return changeCursors(ctx, group, cursors, (cursor) => {
    if (!isWanted(cursor) || (cursor.leaseUntil ?? 0) > ctx.clock.now()) return undefined;
    if (cursor.owner !== undefined && !absent.has(cursor.owner)) return undefined;
    const joinedForEarlierTopic = !member.topics.some(({ id }) => id === cursor.id.topicId);
    return { ...released(cursor, group.generation), owner: member.id, untold: joinedForEarlierTopic || undefined };
  });
}

/**
 * Owners that will never release these cursors, because their claim landed after they had left, or after they had
 * checked for partitions to release.
 */
async function absentOwners(ctx: Context, { group }: MemberSession, cursors: readonly Cursor[]): Promise<Set<string>> {
  const owners = [...new Set(cursors.flatMap(({ owner }) => owner ?? []))];
  const found = await mapLimited(owners, callsAtOnceMax, (id) => findMember(ctx, group, id));
  return new Set(owners.filter((_, at) => (found[at]?.generation ?? group.generation) === group.generation));
}

/** Lets go of the partitions that are meant for others. */
export async function release(ctx: Context, { session, cursors }: MemberCursors): Promise<MemberCursors> {
  const { group, member } = session;
  const { generation } = group;
  await changeCursors(ctx, group, cursors, (cursor) => {
    const hasMoved = isOwnedBy(session, cursor) && !isMeantFor(session, cursor) && cursor.generation <= generation;
    return hasMoved ? released(cursor, generation) : undefined;
  });
  if (member.generation < generation) await acknowledgeGeneration(ctx, group, member.id);
  return {
    session: { ...session, member: { ...member, generation } },
    cursors: cursors.filter((cursor) => isMeantFor(session, cursor)),
  };
}
