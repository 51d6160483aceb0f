import { endOf, placedTail } from "./epoch-history.ts";
import {
  type BrokerId,
  type Head,
  isAboveFloor,
  leastSealedEnd,
  type Proposal,
  type Replica,
  replicaOn,
  sealStep,
  withReplica,
} from "./head.ts";
import { type SealLimits, shareOfSeal } from "./rolling.ts";

/**
 * A plain transition: the next head, or undefined when there is nothing (left) to do. It may race with appends, so it
 * changes neither `logEnd` nor the tail, except to drop the oldest entries.
 */
export type Transition = (head: Head) => Head | undefined;

/** `broker` has copied everything below `end` of the log as it was in `epoch`. */
export function progress(epoch: number, broker: BrokerId, end: number): Transition {
  return (head) => {
    if (head.leaderEpoch !== epoch) return undefined;
    const replica = replicaOn(head, broker);
    return replica && replica.end < end ? withReplica(head, broker, { end }) : undefined;
  };
}

/** Pages and token items hold everything below `end` of the log as it was in `epoch`. */
export function dropSpilled(epoch: number, end: number, limits: SealLimits): Transition {
  return (head) => {
    if (head.leaderEpoch !== epoch || head.tailStart >= end) return undefined;
    const spilled = placedTail(head).filter((entry) => endOf(entry) <= end);
    const sealProgress = head.sealProgress + Math.ceil(sealStep * shareOfSeal(spilled, limits));
    return { ...head, tailStart: end, tail: head.tail.slice(spilled.length), sealProgress };
  };
}

export type Seal = Readonly<{
  /** The head that the manifest was built from. */
  basis: Head;
  broker: BrokerId;
  manifest: string;
  sealedEnd: number;
  /** Every object that the manifest names and the one before it did not. */
  newObjects: readonly string[];
  /** Another replica whose manifest must also be unchanged. */
  source?: BrokerId;
}>;

export function seal({ basis, broker, manifest, sealedEnd, newObjects, source }: Seal): Transition {
  return (head) => {
    const replica = replicaOn(head, broker);
    const isUnchanged = (of: BrokerId) => replicaOn(head, of)?.manifest === replicaOn(basis, of)?.manifest;
    if (!replica || head.leaderEpoch !== basis.leaderEpoch) return undefined;
    if (!isUnchanged(broker)) return undefined;
    if (source !== undefined && !isUnchanged(source)) return undefined;
    if (![manifest, ...newObjects].every((id) => isAboveFloor(head, id))) return undefined;
    return withReplica(head, broker, {
      manifest,
      sealedEnd: Math.max(replica.sealedEnd, sealedEnd),
      end: Math.max(replica.end, sealedEnd),
    });
  };
}

/** Hides everything below `visibleStart`, and lets go of everything below `boundary`, an entry's start in `epoch`. */
export function trim(epoch: number, boundary: number, visibleStart: number): Transition {
  return (head) => {
    if (head.leaderEpoch !== epoch) return undefined;
    if (visibleStart > head.hw) return undefined;
    if (boundary <= head.logStart && visibleStart <= head.visibleStart) return undefined;
    const logStart = Math.max(head.logStart, boundary);
    const replicas = head.replicas.map((replica) => ({
      ...replica,
      end: Math.max(replica.end, logStart),
      sealedEnd: Math.max(replica.sealedEnd, logStart),
    }));
    return { ...head, logStart, visibleStart: Math.max(head.visibleStart, visibleStart), replicas };
  };
}

/** Whether the oldest epoch can be pruned: no live token and no page that a replica needs can still refer to it. */
export function oldestEpochIsSpent(head: Head, now: number, idempotenceWindowMs: number): boolean {
  const next = head.epochs[1];
  return next !== undefined && now - next.time > idempotenceWindowMs && next.startOffset <= leastSealedEnd(head);
}

export function pruneEpoch(epoch: number, now: number, idempotenceWindowMs: number): Transition {
  return (head) => {
    const [oldest, next] = head.epochs;
    if (oldest?.epoch !== epoch || !next || next.startOffset > head.tailStart) return undefined;
    return oldestEpochIsSpent(head, now, idempotenceWindowMs) ? { ...head, epochs: head.epochs.slice(1) } : undefined;
  };
}

/** What a read found out about one copy of a replica. It says nothing of a copy that has since taken its place. */
export function setDamaged({ broker, since }: Replica, damaged: boolean): Transition {
  return (head) => {
    const replica = replicaOn(head, broker);
    return replica?.since === since && replica.damaged !== damaged ? withReplica(head, broker, { damaged }) : undefined;
  };
}

export function raiseFloor(gcFloor: number): Transition {
  return (head) => (gcFloor > head.gcFloor ? { ...head, gcFloor } : undefined);
}

/** Stops appends until the change is applied. A change that was decided in one epoch is not proposed in the next. */
export function propose(epoch: number, pending: Proposal): Transition {
  return (head) => {
    if (head.leaderEpoch !== epoch || head.pending) return undefined;
    return { ...head, pending, format: pending.change.kind === "upgrade" ? pending.change.format : head.format };
  };
}
