// What a classic group makes of its members' requests, other than joins.

import { type ClassicGroup, type ClassicMember, GroupRefusal, memberOf, staticMemberOf } from "./state.ts";

export type MemberIdentity = Readonly<{ memberId: string; instanceId?: string }>;

export type MemberOfGeneration = MemberIdentity & Readonly<{ generation: number }>;

function lookUp(group: ClassicGroup, { memberId, instanceId }: MemberIdentity): ClassicMember | GroupRefusal {
  const member = instanceId === undefined ? memberOf(group, memberId) : staticMemberOf(group, instanceId);
  if (!member) return new GroupRefusal("UNKNOWN_MEMBER_ID");
  return member.id === memberId ? member : new GroupRefusal("FENCED_INSTANCE_ID");
}

export function identify(group: ClassicGroup, identity: MemberIdentity): ClassicMember {
  const member = lookUp(group, identity);
  if (member instanceof GroupRefusal) throw member;
  return member;
}

export function identifyInGeneration(group: ClassicGroup, identity: MemberOfGeneration): ClassicMember {
  const member = identify(group, identity);
  if (identity.generation !== group.generation) throw new GroupRefusal("ILLEGAL_GENERATION");
  return member;
}

export function checkNotPreparing(group: ClassicGroup): void {
  if (group.state === "PreparingRebalance") throw new GroupRefusal("REBALANCE_IN_PROGRESS");
}

export const awaitsAssignmentFrom = (group: ClassicGroup, memberId: string): boolean =>
  group.state === "CompletingRebalance" && group.leader === memberId;

/** Stores the leader's assignment. A member that it leaves out gets an empty one. */
export const assign = (group: ClassicGroup, assignmentIds: ReadonlyMap<string, string>): ClassicGroup => ({
  ...group,
  state: "Stable",
  members: group.members.map((member) => ({ ...member, assignmentId: assignmentIds.get(member.id) })),
});

/** The id that a leave takes out. An operator removes a static member by its instance id alone. */
export function leaverOf(group: ClassicGroup, identity: MemberIdentity): string | GroupRefusal {
  const { memberId, instanceId } = identity;
  if (group.pending.some(({ id }) => id === memberId)) return memberId;
  const member = (memberId === "" && staticMemberOf(group, instanceId)) || lookUp(group, identity);
  return member instanceof GroupRefusal ? member : member.id;
}

/**
 * The member that commits, or undefined for a client that keeps offsets in a group without joining it. Members may
 * commit while a rebalance is being prepared, which is how they hand their partitions over.
 */
export function identifyCommitter(group: ClassicGroup, identity: MemberOfGeneration): ClassicMember | undefined {
  if (identity.generation < 0 && group.state === "Empty") return undefined;
  const member = identifyInGeneration(group, identity);
  if (group.state === "CompletingRebalance") throw new GroupRefusal("REBALANCE_IN_PROGRESS");
  return member;
}

/** The same for a transaction's offsets. Older producers name no member, and a commit may pass during a rebalance. */
export function identifyTransactionalCommitter(
  group: ClassicGroup,
  identity: MemberOfGeneration,
): ClassicMember | undefined {
  return identity.generation < 0 && identity.memberId === "" ? undefined : identifyInGeneration(group, identity);
}

/** Whether a commit that `before` allowed may be one that `after` refuses for good. */
export const fencesCommits = (before: ClassicGroup, after: ClassicGroup): boolean =>
  before.generation !== after.generation || before.members.some(({ id }) => !memberOf(after, id));
