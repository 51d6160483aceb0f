import { LogError, quote } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { MemberId } from "../../shared/protocol/groups/assignment.ts";
import {
  expiresAt,
  type Group,
  instanceOf,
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
  /** When the first of the other members would expire, according to the member list as last read. */
  nextExpiry: number;
}>;

/** Reading the member list of a group this small costs one read unit, the same as reading one member. */
const smallGroupMax = 16;

/** A member that was replaced must not join again, or the two would take turns to replace each other. */
function unknownMember(name: string, memberId: MemberId, group: Group | undefined): LogError {
  const instance = instanceOf(memberId);
  if (instance !== undefined && group?.members.some((id) => id !== memberId && instanceOf(id) === instance)) {
    return new LogError("FENCED_INSTANCE_ID", `Another member has joined with the instance id ${quote(instance)}`);
  }
  return new LogError(
    "UNKNOWN_MEMBER_ID",
    `The group ${quote(name)} has no member ${quote(memberId)}. If its session expired, join again`,
  );
}

/** Finds the caller's member without renewing its session. */
export async function findSession(ctx: Context, call: MemberCall): Promise<MemberSession> {
  const group = call.memberId === pushMemberId ? undefined : await findGroup(ctx, call.group);
  if (!group?.members.includes(call.memberId)) throw unknownMember(call.group, call.memberId, group);
  const session = await readSession(ctx, group, call.memberId);
  for (const topic of topicNamesOf(session.member)) call.checkTopic?.(topic);
  return followTopics(ctx, session);
}

async function readSession(ctx: Context, group: Group, memberId: MemberId): Promise<MemberSession> {
  if (group.members.length <= smallGroupMax) return checkMembers(ctx, group, memberId);
  const member = await findMember(ctx, group, memberId);
  const isLive = member && !isExpired(member, ctx.clock.now());
  return isLive ? { group, member, nextExpiry: Infinity } : settleSession(ctx, group, memberId);
}

/** Nothing runs between requests, so it is the members who notice that one of them has expired. */
async function checkMembers(ctx: Context, group: Group, memberId: MemberId): Promise<MemberSession> {
  const memberList = await readMemberList(ctx, group);
  if (agreesWithMembers(group, memberList, ctx.clock.now())) return sessionAmong(group, memberList, memberId);
  return settleSession(ctx, group, memberId);
}

async function settleSession(ctx: Context, group: Group, memberId: MemberId): Promise<MemberSession> {
  const settled = await settleGroup(ctx, group.name);
  return sessionAmong(settled?.group ?? group, settled?.members ?? [], memberId);
}

function sessionAmong(group: Group, members: readonly Member[], memberId: MemberId): MemberSession {
  const member = members.find(({ id }) => id === memberId);
  if (!member) throw unknownMember(group.name, memberId, group);
  return { group, member, nextExpiry: Math.min(...members.filter((other) => other !== member).map(expiresAt)) };
}

async function followTopics(ctx: Context, session: MemberSession): Promise<MemberSession> {
  const { group, member } = session;
  return (await agreesWithTopics(ctx, group, topicNamesOf(member))) ? session : settleSession(ctx, group, member.id);
}

/** Throws if the member has gone or expired since its session was read. */
export async function confirmSession(ctx: Context, { group, member: { id } }: MemberSession): Promise<void> {
  const member = await findMember(ctx, group, id);
  if (!member || isExpired(member, ctx.clock.now())) await settleSession(ctx, group, id);
}

/** Writes a heartbeat unless the last is younger than `afterMs`. */
export async function renew(
  ctx: Context,
  session: MemberSession,
  afterMs = renewEveryMs(session.member),
): Promise<MemberSession> {
  if (ctx.clock.now() - session.member.renewedAt < afterMs) return session;
  const member = await renewMember(ctx, session.group, session.member);
  if (!member) throw unknownMember(session.group.name, session.member.id, session.group);
  // A large group's member list is read only with each heartbeat, however fast its members poll.
  return session.group.members.length > smallGroupMax
    ? checkMembers(ctx, session.group, member.id)
    : { ...session, member };
}

/** How often a waiting poll renews its member's session. */
export const waitingRenewalMs = (member: Member): number => Math.floor(member.sessionTimeoutMs / 2);

/** What a waiting poll does each time that it wakes. While nothing changes, it reads only the group's item. */
export async function refreshSession(ctx: Context, earlier: MemberSession): Promise<MemberSession> {
  const session = await renew(ctx, earlier, waitingRenewalMs(earlier.member));
  const { member } = session;
  const group = await findGroup(ctx, session.group.name);
  if (!group?.members.includes(member.id)) throw unknownMember(session.group.name, member.id, group);
  const isQuiet = group.generation === session.group.generation && ctx.clock.now() < session.nextExpiry;
  return followTopics(ctx, isQuiet ? session : await checkMembers(ctx, group, member.id));
}
