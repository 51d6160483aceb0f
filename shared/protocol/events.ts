import { assignedTo, type BrokerId, type Head, replicaOn } from "./head.ts";

export type EventType =
  "election" | "offline" | "shrink" | "expand" | "reset" | "reassign" | "repair" | "damage" | "retention";

export type PartitionEvent = Readonly<{
  time: number;
  type: EventType;
  broker: BrokerId | null;
  leaderEpoch: number;
  reason: string;
}>;

/** What an operator should know about a pending change that turned `before` into `after`. */
export function eventsOfChange(before: Head, after: Head, time: number): PartitionEvent[] {
  const cause = before.pending?.reason ?? "";
  const events: PartitionEvent[] = [];
  const add = (type: EventType, broker: BrokerId | null, reason = cause) =>
    events.push({ time, type, broker, leaderEpoch: after.leaderEpoch, reason });

  if (String([before.target, assignedTo(before)]) !== String([after.target, assignedTo(after)])) add("reassign", null);
  for (const { broker, since } of before.replicas) {
    const kept = replicaOn(after, broker);
    if (kept && kept.since !== since) add("reset", broker);
    if (before.isr.includes(broker) && !after.isr.includes(broker)) add("shrink", broker);
    if (!before.isr.includes(broker) && after.isr.includes(broker)) add("expand", broker);
  }
  if (after.leader === before.leader) return events;
  if (after.leader === null) add("offline", before.leader);
  else add("election", after.leader, cause + lossOf(before, after));
  return events;
}

function lossOf(before: Head, after: Head): string {
  const cut = before.logEnd - after.logEnd;
  const committed = Math.max(0, before.hw - after.logEnd);
  return cut > 0 ? `; cut ${cut} records at offset ${after.logEnd}, ${committed} of them committed` : "";
}
