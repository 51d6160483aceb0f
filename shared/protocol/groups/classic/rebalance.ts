// How a classic group moves between its states, and what the passing of time does to it.

import { type ClassicGroup, type ClassicMember, type Heartbeats, sessionEndsAt } from "./state.ts";

const deadlineFrom = (members: readonly ClassicMember[], now: number): number =>
  now + Math.max(0, ...members.map((member) => member.rebalanceTimeoutMs));

/** Makes every member join again, unless they are already doing so. */
export function prepareRebalance(group: ClassicGroup, now: number): ClassicGroup {
  if (group.state === "PreparingRebalance") return group;
  const members = group.members.map((member) => ({ ...member, hasJoined: false }));
  return { ...group, state: "PreparingRebalance", members, deadline: deadlineFrom(members, now) };
}

/** Begins the next generation, if nobody is left to wait for or the time is up. */
export function completeJoin(group: ClassicGroup, now: number): ClassicGroup {
  if (group.state !== "PreparingRebalance") return group;
  const isAwaited =
    group.members.some((member) => !member.hasJoined) || group.pending.length > 0 || now < (group.notBefore ?? now);
  if (isAwaited && group.members.length > 0 && now < (group.deadline ?? now)) return group;

  // A static member that misses a rebalance keeps its place until its session ends.
  const members = group.members.filter((member) => member.hasJoined || member.instanceId !== undefined);
  const { protocolType, pending } = group;
  const next = { generation: group.generation + 1, protocolType, pending };
  if (members.length === 0) return { ...next, state: "Empty", members };
  const joined = members.filter((member) => member.hasJoined);
  const leader = joined.find(({ id }) => id === group.leader) ?? joined[0];
  const deadline = deadlineFrom(members, now);
  if (!leader) return { ...group, members, deadline };
  return {
    ...next,
    state: "CompletingRebalance",
    protocol: chooseProtocol(members),
    leader: leader.id,
    members: members.map((member) => ({ ...member, assignmentId: undefined })),
    deadline,
  };
}

export const isSupportedBy = (members: readonly ClassicMember[], protocol: string): boolean =>
  members.every((member) => member.protocols.includes(protocol));

/** Each member votes for the first of its protocols that all support. */
export function chooseProtocol(members: readonly ClassicMember[]): string | undefined {
  const candidates = members[0]?.protocols.filter((protocol) => isSupportedBy(members, protocol)) ?? [];
  const votes = members.map((member) => member.protocols.find((protocol) => candidates.includes(protocol)));
  const count = (protocol: string) => votes.filter((vote) => vote === protocol).length;
  return candidates.toSorted((a, b) => count(b) - count(a))[0];
}

/** Takes out members and pending ids. Gives `group` itself if that changes nothing. */
export function without(group: ClassicGroup, ids: readonly string[], now: number): ClassicGroup {
  const members = group.members.filter(({ id }) => !ids.includes(id));
  const pending = group.pending.filter(({ id }) => !ids.includes(id));
  if (members.length < group.members.length) {
    return completeJoin(prepareRebalance({ ...group, members, pending }, now), now);
  }
  return completeJoin(pending.length < group.pending.length ? { ...group, pending } : group, now);
}

/** Acts on every deadline that has passed. Gives `group` itself if none has. */
export function expire(group: ClassicGroup, heartbeats: Heartbeats, now: number): ClassicGroup {
  const isSyncOver = group.state !== "PreparingRebalance" && group.deadline !== undefined && now >= group.deadline;
  const hasMissedSync = ({ id, hasJoined }: ClassicMember) =>
    (group.state === "CompletingRebalance" && id === group.leader) ||
    (hasJoined && (heartbeats.get(id)?.synced ?? 0) < group.generation);
  const gone = [
    ...group.members.filter((it) => now >= sessionEndsAt(it, heartbeats) || (isSyncOver && hasMissedSync(it))),
    ...group.pending.filter(({ until }) => now >= until),
  ].map(({ id }) => id);
  return without(isSyncOver ? { ...group, deadline: undefined } : group, gone, now);
}

/** When `expire` may next have something to do. */
export function nextDeadline(group: ClassicGroup, heartbeats: Heartbeats, now: number): number {
  const times = [
    ...group.members.map((member) => sessionEndsAt(member, heartbeats)),
    ...group.pending.map(({ until }) => until),
    group.deadline ?? Infinity,
    group.notBefore ?? Infinity,
  ];
  return Math.min(...times.filter((time) => time > now));
}
