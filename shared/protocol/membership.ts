import { endOf, placedTail } from "./epoch-history.ts";
import {
  assignedTo,
  type BrokerId,
  type Change,
  emptyReplica,
  type Head,
  isComplete,
  type Replica,
  replicaOn,
  withReplica,
} from "./head.ts";
import { truncateStability } from "./stability.ts";

/** The head after its pending change. A change whose conditions no longer hold is only cleared. */
export function applyPending(head: Head, now: number): Head {
  return head.pending ? applyChange({ ...head, pending: null }, head.pending.change, now) : head;
}

function applyChange(head: Head, change: Change, now: number): Head {
  switch (change.kind) {
    case "shrink":
      return change.broker === head.leader ? head : leaveIsr(head, change.broker);
    case "expand":
      return expand(head, change.broker, now);
    case "prefer":
      return prefer(head, change.broker, now);
    case "elect":
      return elect(head, change.live, change.unclean, now);
    case "reset":
      return mayReset(head, change.broker) ? reset(head, change.broker, now) : head;
    case "configure":
      return change.settings.topicVersion > head.settings.topicVersion ? { ...head, settings: change.settings } : head;
    case "reassign":
      return reassign(head, change.target, now);
    case "upgrade":
      return beginEpoch(head, now);
    case "retire":
      return mayRetire(head) ? retire(head) : head;
  }
}

/**
 * The live replica with the greatest end, unless electing it would lose committed records. Among equals an undamaged
 * one wins, and then the first in assignment order.
 */
export function electionWinner(head: Head, live: readonly BrokerId[], unclean: boolean): Replica | undefined {
  const [best] = head.replicas
    .filter((replica) => live.includes(replica.broker))
    .sort((a, b) => b.end - a.end || Number(a.damaged) - Number(b.damaged));
  return best && (isComplete(head, best) || unclean || head.settings.unclean) ? best : undefined;
}

export function mayReset(head: Head, broker: BrokerId): boolean {
  const anotherIsComplete = head.replicas.some((replica) => replica.broker !== broker && isComplete(head, replica));
  return replicaOn(head, broker) !== undefined && (anotherIsComplete || head.settings.unclean);
}

export const targetIsInSync = (head: Head): boolean =>
  head.target?.every((broker) => head.isr.includes(broker)) ?? false;

export const isReadyToRetire = (head: Head): boolean => targetIsInSync(head) && mayRetire(head);

function mayRetire(head: Head): boolean {
  const { target, leader } = head;
  if (!target || leader === null || !target.includes(leader)) return false;
  return head.replicas.every((replica) => !target.includes(replica.broker) || isComplete(head, replica));
}

function expand(head: Head, broker: BrokerId, now: number): Head {
  const replica = replicaOn(head, broker);
  if (!replica || replica.damaged) return head;
  return isComplete(head, replica) ? joinIsr(head, broker) : withReplica(head, broker, { missedAt: now });
}

function prefer(head: Head, broker: BrokerId, now: number): Head {
  const replica = replicaOn(head, broker);
  if (!replica || broker === head.leader) return head;
  return replica.end === head.logEnd ? lead(head, replica, now) : withReplica(head, broker, { missedAt: now });
}

function elect(head: Head, live: readonly BrokerId[], unclean: boolean, now: number): Head {
  const winner = electionWinner(head, live, unclean);
  if (winner) return lead({ ...head, isr: head.isr.filter((broker) => live.includes(broker)) }, winner, now);
  return head.leader === null ? head : beginEpoch({ ...head, leader: null }, now);
}

function lead(head: Head, winner: Replica, now: number): Head {
  const led = beginEpoch(joinIsr({ ...truncate(head, winner.end), leader: winner.broker }, winner.broker), now);
  // Segments are immutable, so a replica that sealed records which the truncation removed has to start again.
  const diverged = led.replicas.filter((replica) => replica.sealedEnd > led.logEnd);
  return diverged.reduce((next, replica) => startEmpty(next, replica.broker), led);
}

function truncate(head: Head, logEnd: number): Head {
  const kept = placedTail(head).filter((entry) => endOf(entry) <= logEnd).length;
  return {
    ...head,
    logEnd,
    tail: head.tail.slice(0, kept),
    tailStart: Math.min(head.tailStart, logEnd),
    stability: logEnd < head.logEnd ? truncateStability(head, logEnd) : head.stability,
    hw: Math.min(head.hw, logEnd),
    visibleStart: Math.min(head.visibleStart, logEnd),
    replicas: head.replicas.map((replica) => ({ ...replica, end: Math.min(replica.end, logEnd) })),
  };
}

function reset(head: Head, broker: BrokerId, now: number): Head {
  return startEmpty(beginEpoch(head, now), broker);
}

/** The epoch must have just begun: it names the new copy's folder, and fences uploads to the old one. */
function startEmpty(head: Head, broker: BrokerId): Head {
  return {
    ...leaveIsr(withReplica(head, broker, emptyReplica(broker, head.leaderEpoch, head.logStart)), broker),
    leader: head.leader === broker ? null : head.leader,
    tail: head.tail.map((entry) => ({ ...entry, holders: entry.holders.filter((holder) => holder !== broker) })),
  };
}

function reassign(head: Head, target: readonly BrokerId[], now: number): Head {
  const added = target.filter((broker) => !replicaOn(head, broker));
  if (added.length === 0) {
    const onlyReorders = target.length === head.replicas.length;
    return onlyReorders ? retire({ ...head, target }) : { ...head, target };
  }
  const replicas = [...head.replicas, ...added.map((broker) => emptyReplica(broker, 0, 0))];
  return added.reduce(startEmpty, beginEpoch({ ...head, target, replicas }, now));
}

function retire(head: Head): Head {
  const staying = head.target ?? assignedTo(head);
  return {
    ...head,
    target: null,
    replicas: staying.flatMap((broker) => replicaOn(head, broker) ?? []),
    isr: staying.filter((broker) => head.isr.includes(broker)),
  };
}

function beginEpoch(head: Head, now: number): Head {
  const leaderEpoch = head.leaderEpoch + 1;
  const kept = head.epochs.filter((start) => start.startOffset < head.logEnd);
  return { ...head, leaderEpoch, epochs: [...kept, { epoch: leaderEpoch, startOffset: head.logEnd, time: now }] };
}

function joinIsr(head: Head, broker: BrokerId): Head {
  return { ...head, isr: assignedTo(head).filter((member) => member === broker || head.isr.includes(member)) };
}

function leaveIsr(head: Head, broker: BrokerId): Head {
  return { ...head, isr: head.isr.filter((member) => member !== broker) };
}
