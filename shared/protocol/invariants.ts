import type { Head } from "./head.ts";
import { isSingleRequest } from "./head.ts";
import { settle } from "./settle.ts";

/** A bug has produced a head that breaks the protocol. It is thrown in place of the write, so nothing is stored. */
export class BrokenInvariant extends Error {
  override readonly name = "BrokenInvariant";
}

/** `property` is one of P1 to P5 in docs/protocol.md. */
export type Breach = Readonly<{ property: string; detail: string }>;

type Rule = readonly [property: string, detail: string, isBroken: boolean];

function firstBroken(rules: readonly Rule[]): Breach | undefined {
  const [property, detail = ""] = rules.find(([, , isBroken]) => isBroken) ?? [];
  return property === undefined ? undefined : { property, detail };
}

/** What must hold of every settled head. */
export function breachIn(head: Head): Breach | undefined {
  const { logStart, visibleStart, hw, logEnd, replicas, isr, leader, epochs } = head;
  const tailEnd = head.tail.reduce((end, { count }) => end + count, head.tailStart);
  const isAssigned = (member: number) => replicas.some(({ broker }) => broker === member);
  return firstBroken([
    [
      "P5",
      "start, high watermark and end are out of order",
      logStart > visibleStart || visibleStart > hw || hw > logEnd,
    ],
    ["P5", "the tail does not end where the log does", tailEnd !== logEnd],
    [
      "P4",
      "a replica's offsets are out of order",
      replicas.some(({ sealedEnd, end }) => sealedEnd < logStart || sealedEnd > end || end > logEnd),
    ],
    ["P4", "a replica has sealed records that are not committed", replicas.some(({ sealedEnd }) => sealedEnd > hw)],
    ["P1", "an in-sync replica is incomplete", replicas.some(({ broker, end }) => end < hw && isr.includes(broker))],
    ["P4", "an entry needs a later format than the head's", head.format < 2 && !head.tail.every(isSingleRequest)],
    ["P1", "the ISR has a member that is not assigned", !isr.every(isAssigned)],
    ["P1", "the leader is not in the ISR", leader !== null && !isr.includes(leader)],
    ["P1", "the epoch history does not end in the current epoch", epochs.at(-1)?.epoch !== head.leaderEpoch],
  ]);
}

/** What one write may do to a head. Both are settled. */
export function breachBetween(before: Head, after: Head): Breach | undefined {
  const change = before.pending?.change;
  const isElection = after.leaderEpoch > before.leaderEpoch && change?.kind === "elect";
  const allowsLoss = before.settings.unclean || (change?.kind === "elect" && change.unclean);
  const hasComplete = (head: Head) => head.replicas.some(({ end }) => end >= head.hw);
  return firstBroken([
    ["P1", "the leader epoch went back", after.leaderEpoch < before.leaderEpoch],
    ["P1", "the log was truncated without an election", after.logEnd < before.logEnd && !isElection],
    [
      "P2",
      "the high watermark went back",
      after.hw < before.hw && !(isElection && allowsLoss && after.hw === after.logEnd),
    ],
    [
      "P1",
      "records were committed without enough in-sync replicas",
      after.hw > Math.max(before.hw, committable(after)),
    ],
    ["P5", "the log's start went back", after.logStart < before.logStart],
    ["P4", "the format went back", after.format < before.format],
    ["P4", "the GC floor went back", after.gcFloor < before.gcFloor],
    ["P1", "the last complete replica was given up", hasComplete(before) && !hasComplete(after) && !allowsLoss],
  ]);
}

/** How far the high watermark may rise. Written apart from `settle`, so that a fault there cannot hide itself. */
function committable({ isr, settings, replicas, logEnd }: Head): number {
  if (isr.length < Math.min(settings.minIsr, replicas.length)) return 0;
  return Math.min(logEnd, ...replicas.filter(({ broker }) => isr.includes(broker)).map(({ end }) => end));
}

/** Called before each write of a head. A new or recovered head has no `before`. */
export function checkInvariants(before: Head | undefined, next: Head): void {
  const after = settle(next);
  const breach = (before && breachBetween(before, after)) ?? breachIn(after);
  if (!breach) return;
  const { topic, partition } = after.id;
  throw new BrokenInvariant(
    `${breach.property}: ${breach.detail}, in ${topic}/${partition} at version ${after.version}`,
  );
}
