// What the members of a group do in Kafka's classic protocol. Each operation needs `consume` on the group.

import type { MemberIdentity, MemberOfGeneration } from "../../shared/protocol/groups/classic/requests.ts";
import { GroupRefusal } from "../../shared/protocol/groups/classic/state.ts";
import { isGroupName } from "../../shared/protocol/groups/name.ts";
import type { Action } from "../../shared/protocol/scopes.ts";
import { refuseIfFrozen } from "../../shared/store/table/restore-guard.ts";
import { type JoinRequest, joinClassic } from "../groups/classic/join.ts";
import { heartbeatClassic, leaveClassic } from "../groups/classic/session.ts";
import { type SyncRequest, syncClassic } from "../groups/classic/sync.ts";
import { type Call, groupScope, operation } from "./call.ts";

/** An operation on a group that also checks its name, and refuses while a restored table awaits recovery. */
export function classicOperation<Args extends unknown[], Result>(
  action: Action,
  run: (call: Call, group: string, ...args: Args) => Promise<Result>,
) {
  return operation(groupScope(action), async (call, { group }, ...args: Args) => {
    if (!isGroupName(group)) throw new GroupRefusal("INVALID_GROUP_ID");
    await refuseIfFrozen(call.ctx);
    return run(call, group, ...args);
  });
}

export const joinGroup = classicOperation(
  "consume",
  ({ ctx, signal }, group, request: Omit<JoinRequest, "group" | "signal">) =>
    joinClassic(ctx, { ...request, group, signal }),
);

export const syncGroup = classicOperation(
  "consume",
  ({ ctx, signal }, group, request: Omit<SyncRequest, "group" | "signal">) =>
    syncClassic(ctx, { ...request, group, signal }),
);

export const heartbeat = classicOperation("consume", ({ ctx }, group, member: MemberOfGeneration) =>
  heartbeatClassic(ctx, group, member),
);

export const leaveGroup = classicOperation("consume", ({ ctx }, group, members: readonly MemberIdentity[]) =>
  leaveClassic(ctx, group, members),
);
