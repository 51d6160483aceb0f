// Reading and replacing a classic group. No process owns a group, so whoever reads one acts on its passed deadlines.

import type { Context } from "../../../shared/ports/context.ts";
import { expire, nextDeadline } from "../../../shared/protocol/groups/classic/rebalance.ts";
import {
  type ClassicGroup,
  type ClassicMember,
  emptyClassicGroup,
  GroupRefusal,
  type Heartbeats,
  renewalDueAt,
} from "../../../shared/protocol/groups/classic/state.ts";
import { type Group, withClassic } from "../../../shared/protocol/groups/group.ts";
import {
  putHeartbeat,
  readHeartbeats,
  removeHeartbeats,
  removeMemberData,
} from "../../../shared/store/table/classic-members.ts";
import { findGroup, groupKey, replaceGroup } from "../../../shared/store/table/groups.ts";
import { attempt } from "../../../shared/store-error.ts";
import { LongPoll } from "../../leader/long-poll.ts";
import { again, contend } from "../contend.ts";
import { batched } from "./batched.ts";

export type View = Readonly<{ group: Group; classic: ClassicGroup; heartbeats: Heartbeats }>;

/** Undefined if there is no such group. */
export function findView(ctx: Context, name: string): Promise<View | undefined> {
  return contend(ctx, name, async () => {
    // Taken before the reads, so that a reader that stalls does not hold old heartbeats against a new time.
    const now = ctx.clock.now();
    const group = await findGroup(ctx, name);
    if (!group) return undefined;
    const classic = group.classic ?? emptyClassicGroup;
    const heartbeats = classic.members.length > 0 ? await readHeartbeats(ctx, group) : new Map();
    const view = { group, classic, heartbeats };
    const next = expire(classic, heartbeats, now);
    if (next === classic) return view;
    const replaced = await replaceClassic(ctx, view, next);
    for (const { id } of replaced === again ? [] : departed(classic, next)) {
      ctx.telemetry.log("info", "A member missed its session or rebalance timeout", { group: name, member: id });
    }
    return replaced;
  });
}

export const sizeOf = (view: View | undefined): number =>
  view ? view.classic.members.length + view.classic.pending.length : 0;

const findSharedView = batched<void, View | undefined>(findView, sizeOf);

/** For a request from a member. */
export async function requireView(ctx: Context, name: string): Promise<View> {
  const view = await findSharedView(ctx, name);
  if (!view) throw new GroupRefusal("UNKNOWN_MEMBER_ID");
  return view;
}

function departed(before: ClassicGroup, after: ClassicGroup): ClassicMember[] {
  const staying = new Set(after.members.map(({ id }) => id));
  return before.members.filter(({ id }) => !staying.has(id));
}

export const dataIdsOf = ({ members }: ClassicGroup): string[] =>
  members.flatMap(({ metadataId, assignmentId }) => (assignmentId ? [metadataId, assignmentId] : metadataId));

/** Gives `again` if the group has changed since it was read. */
export async function replaceClassic(ctx: Context, view: View, classic: ClassicGroup): Promise<View | typeof again> {
  const group = withClassic(view.group, classic);
  if (!(await replaceGroup(ctx, view.group, group))) return again;
  const kept = new Set(dataIdsOf(classic));
  const unused = dataIdsOf(view.classic).filter((id) => !kept.has(id));
  const gone = departed(view.classic, classic).map(({ id }) => id);
  // Nothing names these items any more, so a failure here only leaves litter.
  await Promise.all([attempt(removeMemberData(ctx, group, unused)), attempt(removeHeartbeats(ctx, group, gone))]);
  return { ...view, group, classic };
}

/** Writes a heartbeat if one is due, or to record that the member has asked for its assignment in `synced`. */
export async function renew(ctx: Context, view: View, member: ClassicMember, synced = 0): Promise<void> {
  const at = ctx.clock.now();
  const stored = view.heartbeats.get(member.id)?.synced ?? 0;
  if (at < renewalDueAt(member, view.heartbeats) && synced <= stored) return;
  await putHeartbeat(ctx, view.group, member.id, { at, synced: Math.max(synced, stored) });
}

/** Rebalance timeouts end a wait sooner, unless a client asked for days. It is then told to join again. */
const waitMsMax = 60 * 60_000;

export type Wait = Readonly<{
  group: string;
  signal?: AbortSignal;
  /** Finds the member that waits, or throws. */
  identify(classic: ClassicGroup): ClassicMember;
  isOver(classic: ClassicGroup): boolean;
}>;

/** Holds a join or a sync open. Its client sends no heartbeats meanwhile, so this renews the session for it. */
export async function waitInGroup(ctx: Context, first: View, wait: Wait): Promise<View> {
  let view = first;
  if (wait.isOver(view.classic)) return view;
  let readAt = ctx.clock.now();
  async function read(): Promise<boolean> {
    readAt = ctx.clock.now();
    view = await requireView(ctx, wait.group);
    await renew(ctx, view, wait.identify(view.classic));
    return wait.isOver(view.classic);
  }
  function sleepMs(): number {
    const { classic, heartbeats } = view;
    const member = wait.identify(classic);
    const dueAt = renewalDueAt(member, heartbeats);
    const renewAt = dueAt > readAt ? dueAt : readAt + member.sessionTimeoutMs / 3;
    return Math.max(1, Math.ceil(Math.min(renewAt, nextDeadline(classic, heartbeats, readAt)) - ctx.clock.now()));
  }
  await new LongPoll(ctx, { waitMs: waitMsMax, signal: wait.signal }).repeat([groupKey(wait.group)], read, sleepMs);
  if (wait.isOver(view.classic)) return view;
  throw new GroupRefusal(wait.signal?.aborted ? "NOT_COORDINATOR" : "REBALANCE_IN_PROGRESS");
}
