import { mapLimited } from "../../../shared/concurrency.ts";
import type { Context } from "../../../shared/ports/context.ts";
import {
  assign,
  awaitsAssignmentFrom,
  checkNotPreparing,
  identify,
  identifyInGeneration,
  type MemberOfGeneration,
} from "../../../shared/protocol/groups/classic/requests.ts";
import { GroupRefusal, memberOf } from "../../../shared/protocol/groups/classic/state.ts";
import { findAssignment, putAssignment, removeMemberData } from "../../../shared/store/table/classic-members.ts";
import { callsAtOnceMax } from "../../../shared/store/table/cursors.ts";
import { attempt } from "../../../shared/store-error.ts";
import { contend } from "../contend.ts";
import { checkMemberDataSize, dataIdLength } from "./join.ts";
import { renew, replaceClassic, requireView, type View, waitInGroup } from "./view.ts";

export type SyncRequest = MemberOfGeneration &
  Readonly<{
    group: string;
    /** By member id. Only the leader's count. */
    assignments: ReadonlyMap<string, Uint8Array>;
    signal?: AbortSignal;
  }>;

/** Gives the member its assignment, once the leader has sent it. */
export async function syncClassic(ctx: Context, request: SyncRequest): Promise<Uint8Array> {
  const { memberId, generation } = request;
  const first = await requireView(ctx, request.group);
  const member = identifyInGeneration(first.classic, request);
  checkNotPreparing(first.classic);
  await renew(ctx, first, member, generation);
  const view = awaitsAssignmentFrom(first.classic, memberId) ? await storeAssignments(ctx, first, request) : first;
  const { group, classic } = await waitInGroup(ctx, view, {
    ...request,
    identify: (classic) => identify(classic, request),
    isOver: (classic) => classic.state !== "CompletingRebalance" || classic.generation !== generation,
  });
  const { assignmentId } = identify(classic, request);
  if (classic.state === "Stable" && classic.generation === generation) {
    const assignment = assignmentId ? await findAssignment(ctx, group, assignmentId) : new Uint8Array();
    // It is gone only if the next generation has begun.
    if (assignment) return assignment;
  }
  throw new GroupRefusal("REBALANCE_IN_PROGRESS");
}

/** Gives the group as it is afterwards, which may be in another rebalance or have an earlier try's assignment. */
async function storeAssignments(ctx: Context, first: View, request: SyncRequest): Promise<View> {
  const given = [...request.assignments]
    .filter(([memberId, bytes]) => bytes.length > 0 && memberOf(first.classic, memberId))
    .map(([memberId, bytes]) => ({ memberId, bytes, id: ctx.random.text(dataIdLength) }));
  for (const { bytes } of given) checkMemberDataSize("assignment", bytes.length);
  await mapLimited(given, callsAtOnceMax, ({ id, bytes }) => putAssignment(ctx, first.group, id, bytes));
  const ids = new Map(given.map(({ memberId, id }) => [memberId, id]));
  return contend(ctx, request.group, async () => {
    const view = await requireView(ctx, request.group);
    if (view.classic.generation === request.generation && awaitsAssignmentFrom(view.classic, request.memberId)) {
      return replaceClassic(ctx, view, assign(view.classic, ids));
    }
    await attempt(removeMemberData(ctx, first.group, [...ids.values()]));
    return view;
  });
}
