import { chooseProtocol, completeJoin, isSupportedBy, prepareRebalance } from "./rebalance.ts";
import { identify } from "./requests.ts";
import { type ClassicGroup, type ClassicMember, classicLimits, GroupRefusal, staticMemberOf } from "./state.ts";

export type Join = Readonly<{
  member: Omit<ClassicMember, "joinedAt" | "hasJoined" | "assignmentId">;
  protocolType: string;
  /** The client sent no member id, so `member.id` has just been made. */
  isNew: boolean;
  /** A new member is only told its id, and must join again with it. A lost answer then leaves no member behind. */
  mustConfirmId: boolean;
}>;

export type Joined = Readonly<
  { group: ClassicGroup } & (
    | { outcome: "told id" }
    /** For a generation later than `after`. */
    | { outcome: "waits"; after: number }
    /** In the present generation, with this member named as its leader. */
    | { outcome: "stays"; leader: string | undefined }
  )
>;

export function join(group: ClassicGroup, request: Join, now: number, initialDelayMs: number): Joined {
  const joined = admit(group, request, now, initialDelayMs);
  const { members, pending } = joined.group;
  const isFull =
    members.length + pending.length > classicLimits.membersMax ||
    (request.member.metadataId !== group.members.find(({ id }) => id === request.member.id)?.metadataId &&
      Buffer.byteLength(JSON.stringify(request.protocolType)) + bytesOf(members) + bytesOf(pending) >
        classicLimits.membersBytesMax);
  if (isFull) throw new GroupRefusal("GROUP_MAX_SIZE_REACHED");
  return joined;
}

/** Remembered, or each of a large group's joins would encode every member again. */
const sizes = new WeakMap<object, number>();

function bytesOf(items: readonly object[]): number {
  return items.reduce((sum: number, item) => {
    const bytes = sizes.get(item) ?? Buffer.byteLength(JSON.stringify(item)) + 1;
    sizes.set(item, bytes);
    return sum + bytes;
  }, 0);
}

function admit(group: ClassicGroup, request: Join, now: number, initialDelayMs: number): Joined {
  const { id, instanceId, sessionTimeoutMs } = request.member;
  const previous = findPrevious(group, request);
  checkProtocols(group, request, previous);
  if (request.isNew && request.mustConfirmId && instanceId === undefined) {
    const pending = [...group.pending, { id, until: now + sessionTimeoutMs }];
    return { outcome: "told id", group: { ...group, pending } };
  }

  const member: ClassicMember = {
    ...request.member,
    instanceId: previous ? previous.instanceId : instanceId,
    assignmentId: previous?.assignmentId,
    joinedAt: now,
    hasJoined: previous?.id === id && previous.hasJoined,
  };
  const entered: ClassicGroup = {
    ...group,
    protocolType: request.protocolType,
    leader: previous && previous.id === group.leader ? id : group.leader,
    members: previous ? group.members.map((it) => (it === previous ? member : it)) : [...group.members, member],
    pending: group.pending.filter((it) => it.id !== id),
  };
  // A static leader that returns is told its old id as the leader's, so that it does not assign again.
  if (previous && keepsGeneration(entered, previous, member)) {
    return { outcome: "stays", group: entered, leader: group.leader };
  }

  const prepared = prepareRebalance(entered, now);
  const isGathering = group.state === "Empty" || (!previous && group.notBefore !== undefined);
  const waiting: ClassicGroup = {
    ...prepared,
    members: prepared.members.map((it) => (it.id === id ? { ...it, hasJoined: true } : it)),
    notBefore: isGathering ? now + initialDelayMs : prepared.notBefore,
  };
  return { outcome: "waits", group: completeJoin(waiting, now), after: group.generation };
}

/** The member that this join renews or, for a static member that has restarted, replaces. */
function findPrevious(group: ClassicGroup, { member, isNew }: Join): ClassicMember | undefined {
  if (isNew) return staticMemberOf(group, member.instanceId);
  if (member.instanceId === undefined && group.pending.some(({ id }) => id === member.id)) return undefined;
  return identify(group, { memberId: member.id, instanceId: member.instanceId });
}

function checkProtocols(group: ClassicGroup, { member, protocolType }: Join, previous?: ClassicMember): void {
  const others = group.members.filter((it) => it !== previous);
  const fitsType = protocolType !== "" && (group.members.length === 0 || protocolType === group.protocolType);
  if (fitsType && member.protocols.some((protocol) => isSupportedBy(others, protocol))) return;
  throw new GroupRefusal("INCONSISTENT_GROUP_PROTOCOL");
}

function keepsGeneration(group: ClassicGroup, previous: ClassicMember, member: ClassicMember): boolean {
  if (previous.id !== member.id) return group.state === "Stable" && chooseProtocol(group.members) === group.protocol;
  if (previous.digest !== member.digest) return false;
  // A leader joins a stable group again to ask for a new assignment, as when a topic has grown.
  return group.state === "CompletingRebalance" || (group.state === "Stable" && member.id !== group.leader);
}
