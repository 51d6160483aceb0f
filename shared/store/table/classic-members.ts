// What a classic group keeps outside its own item: heartbeats, which change often, and bytes, which can be large.

import { mapLimited } from "../../concurrency.ts";
import type { Context } from "../../ports/context.ts";
import { all, any, atMost, below, equals, itemIsNew, type Key } from "../../ports/table.ts";
import { classicLimits, type Heartbeat, type Heartbeats } from "../../protocol/groups/classic/state.ts";
import type { Group } from "../../protocol/groups/group.ts";
import type { Deadline } from "../../waiting.ts";
import { formats, openItem } from "../format.ts";
import { callsAtOnceMax } from "./cursors.ts";
import { deleteWhere, queryAll } from "./paging.ts";

const heartbeatsPk = (group: Group): string => `heartbeats#${group.id}`;
const memberDataPk = (group: Group): string => `member-data#${group.id}`;
const memberDataKey = (group: Group, id: string): Key => ({ pk: memberDataPk(group), sk: id });

/** Far longer than any session. It clears up a heartbeat that landed after its member had gone. */
const heartbeatKeptMs = 48 * classicLimits.sessionTimeoutMsMax;

export async function readHeartbeats(ctx: Context, group: Group): Promise<Heartbeats> {
  const heartbeats = new Map<string, Heartbeat>();
  for await (const item of queryAll(ctx.table, { pk: heartbeatsPk(group) })) {
    const { at, synced } = openItem<Heartbeat>("heartbeat", item);
    heartbeats.set(item.sk, { at, synced });
  }
  return heartbeats;
}

/** One that lands late never takes back a later one. */
export async function putHeartbeat(ctx: Context, group: Group, memberId: string, { at, synced }: Heartbeat) {
  const ttl = Math.ceil((at + heartbeatKeptMs) / 1000);
  const isLater = any(itemIsNew, below("synced", synced), all(equals("synced", synced), atMost("at", at)));
  await ctx.table.put({ pk: heartbeatsPk(group), sk: memberId, f: formats.heartbeat, ttl, at, synced }, isLater);
}

export async function removeHeartbeats(ctx: Context, group: Group, memberIds: readonly string[]): Promise<void> {
  await mapLimited(memberIds, callsAtOnceMax, (sk) => ctx.table.delete({ pk: heartbeatsPk(group), sk }));
}

export type MemberMetadata = Readonly<{
  clientId: string;
  clientHost: string;
  /** For each of the member's protocols, in their order. */
  metadata: readonly Uint8Array[];
}>;

type StoredMetadata = Omit<MemberMetadata, "metadata"> & Readonly<{ metadata: readonly string[] }>;

const toText = (bytes: Uint8Array): string => Buffer.from(bytes).toString("base64");
const toBytes = (text: string): Uint8Array => Buffer.from(text, "base64");

// Metadata and assignments are written once, under a new id, before the group names them. So they never change.

export async function putMetadata(ctx: Context, group: Group, id: string, member: MemberMetadata): Promise<void> {
  const stored: StoredMetadata = { ...member, metadata: member.metadata.map(toText) };
  await ctx.table.put({ ...memberDataKey(group, id), f: formats["member metadata"], ...stored });
}

export async function findMetadata(ctx: Context, group: Group, id: string): Promise<MemberMetadata | undefined> {
  const item = await ctx.table.get(memberDataKey(group, id));
  if (!item) return undefined;
  const { clientId, clientHost, metadata } = openItem<StoredMetadata>("member metadata", item);
  return { clientId, clientHost, metadata: metadata.map(toBytes) };
}

export async function putAssignment(ctx: Context, group: Group, id: string, assignment: Uint8Array): Promise<void> {
  await ctx.table.put({ ...memberDataKey(group, id), f: formats.assignment, assignment: toText(assignment) });
}

export async function findAssignment(ctx: Context, group: Group, id: string): Promise<Uint8Array | undefined> {
  const item = await ctx.table.get(memberDataKey(group, id));
  return item && toBytes(openItem<{ assignment: string }>("assignment", item).assignment);
}

export async function removeMemberData(ctx: Context, group: Group, ids: readonly string[]): Promise<void> {
  await mapLimited(ids, callsAtOnceMax, (id) => ctx.table.delete(memberDataKey(group, id)));
}

/** For a deleted group: removes what gateways wrote and then died before using or deleting. */
export async function removeAllMemberData(ctx: Context, group: Group, deadline: Deadline): Promise<void> {
  await deleteWhere(ctx.table, { pk: memberDataPk(group) }, deadline);
}
