import { type BrokerId, type Head, hasQuorum, preferredLeader } from "./head.ts";

export const healthIssues = ["under-replicated", "under-min-isr", "offline", "damaged"] as const;

export type HealthIssue = (typeof healthIssues)[number];

export function healthIssuesOf(head: Head): HealthIssue[] {
  // Replicas that a move is adding do not count as missing.
  const isMoving = head.target !== null && head.isr.length >= head.target.length;
  const found: HealthIssue[] = [];
  if (head.isr.length < head.replicas.length && !isMoving) found.push("under-replicated");
  if (!hasQuorum(head)) found.push("under-min-isr");
  if (head.leader === null) found.push("offline");
  if (damagedReplicas(head).length > 0) found.push("damaged");
  return found;
}

export const damagedReplicas = (head: Head): BrokerId[] =>
  head.replicas.filter((replica) => replica.damaged).map((replica) => replica.broker);

/** Whether the controller has nothing to do here while every broker is well. */
export function isAtRest(head: Head): boolean {
  return (
    !head.pending &&
    !head.target &&
    head.leader !== null &&
    (head.leader === preferredLeader(head) || !head.settings.autoPrefer) &&
    head.replicas.every((replica) => replica.end === head.logEnd && head.isr.includes(replica.broker))
  );
}
