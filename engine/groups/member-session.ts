import { LogError, quote } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { MemberId } from "../../shared/protocol/groups/assignment.ts";
import {
  expiresAt,
  type Group,
  isExpired,
  type Member,
  pushMemberId,
  renewEveryMs,
  topicNamesOf,
} from "../../shared/protocol/groups/group.ts";
import { findGroup } from "../../shared/store/table/groups.ts";
import { findMember, readMemberList, renewMember } from "../../shared/store/table/members.ts";
import { agreesWithMembers, agreesWithTopics, settleGroup } from "./settle.ts";

export type MemberCall = Readonly<{
  group: string;
  memberId: MemberId;
  /** Throws unless the caller may read the topic. A member's id is no secret, so it grants nothing. */
  checkTopic?: (topic: string) => void;
}>;

/** A live member in a generation that includes it. */
export type MemberSession = Readonly<{
  group: Group;
  member: Member;
  /** When the first of the other members would expire, as far as the last roll call showed. */
  nextExpiry: number;
}>;

/** The roll of a group this small costs one read unit, as one member's item does. */
const smallGroupMax = 16;

const unknownMember = (group: string, memberId: MemberId) =>
  new LogError(
    "UNKNOWN_MEMBER_ID",
    `The group ${quote(group)} has no member ${quote(memberId)}. If its session expired, join again`,
  );

/** Finds the caller's member without renewing its session. */
export async function findSession(ctx: Context, call: MemberCall): Promise<MemberSession> {
  const group = call.memberId === pushMemberId ? undefined : await findGroup(ctx, call.group);
  if (!group?.members.includes(call.memberId)) throw unknownMember(call.group, call.memberId);
  const seat = await readSession(ctx, group, call.memberId);
  for (const topic of topicNamesOf(seat.member)) call.checkTopic?.(topic);
  return followTopics(ctx, seat);
}

async function readSession(ctx: Context, group: Group, memberId: MemberId): Promise<MemberSession> {
  if (group.members.length <= smallGroupMax) return checkMembers(ctx, group, memberId);
  const member = await findMember(ctx, group, memberId);
  const isLive = member && !isExpired(member, ctx.clock.now());
  return isLive ? { group, member, nextExpiry: Infinity } : settleSession(ctx, group, memberId);
}

/** Nothing runs between requests, so it is the members who notice that one of them has expired. */
async function checkMembers(ctx: Context, group: Group, memberId: MemberId): Promise<MemberSession> {
  const roll = await readMemberList(ctx, group);
  if (agreesWithMembers(group, roll, ctx.clock.now())) return sessionAmong(group, roll, memberId);
  return settleSession(ctx, group, memberId);
}

async function settleSession(ctx: Context, group: Group, memberId: MemberId): Promise<MemberSession> {
  const settled = await settleGroup(ctx, group.name);
  return sessionAmong(settled?.group ?? group, settled?.members ?? [], memberId);
}

function sessionAmong(group: Group, members: readonly Member[], memberId: MemberId): MemberSession {
  const member = members.find(({ id }) => id === memberId);
  if (!member) throw unknownMember(group.name, memberId);
  return { group, member, nextExpiry: Math.min(...members.filter((other) => other !== member).map(expiresAt)) };
}

async function followTopics(ctx: Context, seat: MemberSession): Promise<MemberSession> {
  const { group, member } = seat;
  return (await agreesWithTopics(ctx, group, topicNamesOf(member))) ? seat : settleSession(ctx, group, member.id);
}

/** Throws if the member has gone or expired since its seat was found. */
export async function confirmSession(ctx: Context, { group, member: { id } }: MemberSession): Promise<void> {
  const member = await findMember(ctx, group, id);
  if (!member || isExpired(member, ctx.clock.now())) await settleSession(ctx, group, id);
}

/** Writes a heartbeat unless the last is younger than `afterMs`. */
export async function renew(
  ctx: Context,
  seat: MemberSession,
  afterMs = renewEveryMs(seat.member),
): Promise<MemberSession> {
  if (ctx.clock.now() - seat.member.renewedAt < afterMs) return seat;
  const member = await renewMember(ctx, seat.group, seat.member);
  if (!member) throw unknownMember(seat.group.name, seat.member.id);
  // A large group's roll is called once a heartbeat, however fast its members poll.
  return seat.group.members.length > smallGroupMax ? checkMembers(ctx, seat.group, member.id) : { ...seat, member };
}

/** How often a waiting poll renews its member's session. */
export const waitingRenewalMs = (member: Member): number => Math.floor(member.sessionTimeoutMs / 2);

/** What a waiting poll does each time that it wakes. While nothing changes, it reads only the group's item. */
export async function refreshSession(ctx: Context, earlier: MemberSession): Promise<MemberSession> {
  const seat = await renew(ctx, earlier, waitingRenewalMs(earlier.member));
  const { member } = seat;
  const group = await findGroup(ctx, seat.group.name);
  if (!group?.members.includes(member.id)) throw unknownMember(seat.group.name, member.id);
  const isQuiet = group.generation === seat.group.generation && ctx.clock.now() < seat.nextExpiry;
  return followTopics(ctx, isQuiet ? seat : await checkMembers(ctx, group, member.id));
}
