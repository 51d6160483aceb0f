import type { Outcome } from "./claims.ts";
import { assignedTo, type BrokerId, type Head, replicaOn } from "./head.ts";
import type { OpenTransaction } from "./stability.ts";

export type EventType =
  | "election"
  | "offline"
  | "shrink"
  | "expand"
  | "reset"
  | "reassign"
  | "repair"
  | "damage"
  | "retention"
  | "transaction";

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
    const reason = reasonAgainst(before, after, broker) ?? cause;
    if (kept && kept.since !== since) add("reset", broker, reason);
    if (before.isr.includes(broker) && !after.isr.includes(broker)) add("shrink", broker, reason);
    if (!before.isr.includes(broker) && after.isr.includes(broker)) add("expand", broker);
  }
  if (after.leader === before.leader) return events;
  if (after.leader === null) add("offline", before.leader);
  else add("election", after.leader, cause + lossOf(before, after));
  return events;
}

/** One election can remove several replicas from the ISR, each for a reason of its own. */
function reasonAgainst(before: Head, after: Head, broker: BrokerId): string | undefined {
  const change = before.pending?.change;
  if (change?.kind !== "elect") return undefined;
  if (replicaOn(after, broker)?.since === after.leaderEpoch) return "it had sealed records that the election removed";
  return change.faults?.find((fault) => fault.broker === broker)?.reason;
}

function lossOf(before: Head, after: Head): string {
  const cut = before.logEnd - after.logEnd;
  const committed = Math.max(0, before.hw - after.logEnd);
  return cut > 0 ? `; cut ${cut} records at offset ${after.logEnd}, ${committed} of them committed` : "";
}

/** Undefined unless the change cuts committed records from a partition that has had transactions. */
export function eventOfTearing(before: Head, after: Head, time: number): PartitionEvent | undefined {
  if (!before.stability || after.logEnd >= before.hw) return undefined;
  const reason = `an unclean election cuts committed records from offset ${after.logEnd}; a transaction with records there is torn`;
  return { time, type: "transaction", broker: null, leaderEpoch: after.leaderEpoch, reason };
}

export function eventOfHealing(head: Head, lost: OpenTransaction, outcome: Outcome, time: number): PartitionEvent {
  const fate = outcome === "abort" ? "is aborted here; if it had committed, it is torn" : "is committed here again";
  const reason = `the transaction of producer ${lost.producerId} at offset ${lost.firstOffset} has lost its marker, and ${fate}`;
  return { time, type: "transaction", broker: null, leaderEpoch: head.leaderEpoch, reason };
}

/** Undefined unless what is left of the partition shows that it has had transactions. */
export function eventOfRecovery({ stability, logEnd, leaderEpoch }: Head, time: number): PartitionEvent | undefined {
  const reason = `a recovery ends the log at offset ${logEnd}; a transaction with records or a marker past that may be torn`;
  return stability ? { time, type: "transaction", broker: null, leaderEpoch, reason } : undefined;
}
