import type { Context } from "../../ports/context.ts";
import { atMost, below, equals, type Item, type Key, set } from "../../ports/table.ts";
import type { MemberId } from "../../protocol/groups/assignment.ts";
import { expiresAt, type Group, type Member } from "../../protocol/groups/group.ts";
import { checkFormat, formats } from "../format.ts";
import { queryAll } from "./paging.ts";

const memberListPk = (group: Group): string => `members#${group.id}`;

const memberKey = (group: Group, id: MemberId): Key => ({ pk: memberListPk(group), sk: id });

/** The table clears up after a group that nobody comes back to. */
const keptAfterExpirySeconds = 24 * 60 * 60;
const ttlOf = (member: Member): number => Math.ceil(expiresAt(member) / 1000) + keptAfterExpirySeconds;

function decodeMember(item: Item): Member {
  checkFormat("member", item.f, item.sk);
  const { topics, assignor, reset, sessionTimeoutMs, renewedAt, generation } = item as Item & Omit<Member, "id">;
  return { id: item.sk, topics, assignor, reset, sessionTimeoutMs, renewedAt, generation };
}

export async function putMember(ctx: Context, group: Group, member: Member): Promise<void> {
  const { id, ...fields } = member;
  await ctx.table.put({ ...memberKey(group, id), f: formats.member, ttl: ttlOf(member), ...fields });
}

export async function findMember(ctx: Context, group: Group, id: MemberId): Promise<Member | undefined> {
  const item = await ctx.table.get(memberKey(group, id));
  return item && decodeMember(item);
}

/** Every member in order of id, expired or not. */
export async function readMemberList(ctx: Context, group: Group): Promise<Member[]> {
  const memberList: Member[] = [];
  for await (const item of queryAll(ctx.table, { pk: memberListPk(group) })) memberList.push(decodeMember(item));
  return memberList;
}

/** Undefined once the member is gone. A heartbeat that lands late never shortens the session. */
export async function renewMember(ctx: Context, group: Group, member: Member): Promise<Member | undefined> {
  const renewedAt = ctx.clock.now();
  const edits = [set("renewedAt", renewedAt), set("ttl", ttlOf({ ...member, renewedAt }))];
  const { item } = await ctx.table.update(memberKey(group, member.id), edits, atMost("renewedAt", renewedAt));
  return item && decodeMember(item);
}

export async function acknowledgeGeneration(ctx: Context, group: Group, id: MemberId): Promise<void> {
  const { generation } = group;
  await ctx.table.update(memberKey(group, id), [set("generation", generation)], below("generation", generation));
}

/** False if a heartbeat came in between. */
export const expelMember = (ctx: Context, group: Group, member: Member): Promise<boolean> =>
  ctx.table.delete(memberKey(group, member.id), equals("renewedAt", member.renewedAt));

export async function removeMember(ctx: Context, group: Group, id: MemberId): Promise<void> {
  await ctx.table.delete(memberKey(group, id));
}
