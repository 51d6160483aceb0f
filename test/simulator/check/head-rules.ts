import type { Head } from "../../../shared/protocol/head.ts";
import type { TrueLog } from "./true-log.ts";
import { Violation } from "./violation.ts";

/** How far the high watermark may rise. Written apart from `settle`, so that a fault there cannot hide itself. */
function committable({ isr, settings, replicas, logEnd }: Head): number {
  if (isr.length < Math.min(settings.minIsr, replicas.length)) return 0;
  let least = logEnd;
  for (const { broker, end } of replicas) if (isr.includes(broker)) least = Math.min(least, end);
  return least;
}

export function describeHead(head: Head): string {
  const replicas = head.replicas.map(({ broker, sealedEnd, end, since }) => `${broker}:${sealedEnd}/${end}@${since}`);
  return [
    `v${head.version} epoch=${head.leaderEpoch} leader=${head.leader} isr=${head.isr} min=${head.settings.minIsr}`,
    `start=${head.logStart} hw=${head.hw} end=${head.logEnd} tail=${head.tailStart}+${head.tail.length}`,
    `[${replicas.join(" ")}]`,
    head.settings.unclean ? "unclean" : "",
    head.target ? `target=${head.target}` : "",
    head.pending ? `pending=${JSON.stringify(head.pending.change)}` : "",
  ]
    .filter(Boolean)
    .join(" ");
}

const allowsLoss = ({ settings, pending }: Head): boolean =>
  settings.unclean || (pending?.change.kind === "elect" && pending.change.unclean);

/** What one write may do to a head. Both are settled. */
export function checkStep(before: Head, after: Head): void {
  const broken = (rule: string, detail: string) =>
    new Violation(rule, `${detail}\n  before: ${describeHead(before)}\n  after:  ${describeHead(after)}`);
  const isElection = after.leaderEpoch > before.leaderEpoch && before.pending?.change.kind === "elect";
  const mayLose = isElection && allowsLoss(before);

  if (after.leaderEpoch < before.leaderEpoch) throw broken("P1", "the leader epoch went back");
  if (after.logEnd < before.logEnd && !isElection) throw broken("P1", "the log was cut without a failed leader");
  if (after.hw < before.hw && !(mayLose && after.hw === after.logEnd))
    throw broken("P2", "the high watermark went back");
  if (after.hw > Math.max(before.hw, committable(after))) {
    throw broken("P1", "records were committed without enough in-sync replicas");
  }
  if (after.logStart < before.logStart) throw broken("P5", "the log's start went back");
  if (after.gcFloor < before.gcFloor) throw broken("P4", "the collection floor went back");
  const hasComplete = (head: Head) => head.replicas.some(({ end }) => end >= head.hw);
  if (hasComplete(before) && !hasComplete(after) && !allowsLoss(before)) {
    throw broken("P1", "the last complete replica was given up");
  }
}

/** What must hold of every head, given the log's true entries. */
export function checkShape(log: TrueLog): void {
  const { head } = log;
  const broken = (rule: string, detail: string) => new Violation(rule, `${detail}: ${describeHead(head)}`);

  if (head.logStart > head.visibleStart || head.visibleStart > head.hw || head.hw > head.logEnd) {
    throw broken("P5", "start, high watermark and end are out of order");
  }
  if (!log.isBoundary(head.logStart)) throw broken("P5", "the log starts inside an entry");
  for (const { broker, sealedEnd, end } of head.replicas) {
    if (sealedEnd < head.logStart || sealedEnd > end || end > head.logEnd) {
      throw broken("P4", `the offsets of replica ${broker} are out of order`);
    }
    if (sealedEnd > head.hw) throw broken("P4", `replica ${broker} has sealed records that may yet be cut`);
    if (end < head.hw && head.isr.includes(broker)) throw broken("P1", `in-sync replica ${broker} is incomplete`);
  }
  if (!head.isr.every((member) => head.replicas.some(({ broker }) => broker === member))) {
    throw broken("P1", "the ISR has a member that is not assigned");
  }
  if (head.leader !== null && !head.isr.includes(head.leader)) throw broken("P1", "the leader is not in the ISR");

  const first = log.entries.length - head.tail.length;
  const tailIsTrue = head.tail.every(({ objectId }, index) => log.entries[first + index]?.entry.objectId === objectId);
  if (!tailIsTrue || head.tailStart !== (log.entries[first]?.offset ?? head.logEnd)) {
    throw broken("P5", "the tail is not the end of what was appended");
  }
}

/** The lineage must give every entry it still covers to the epoch that appended it. */
export function checkLineage(log: TrueLog): void {
  const { epochs, logEnd } = log.head;
  for (const [index, { epoch, startOffset }] of epochs.entries()) {
    const stray = log.between(startOffset, epochs[index + 1]?.startOffset ?? logEnd).find((it) => it.epoch !== epoch);
    if (startOffset <= logEnd && !stray) continue;
    throw new Violation(
      "P1",
      `the lineage ${JSON.stringify(epochs)} is wrong at offset ${stray?.offset ?? startOffset}`,
    );
  }
}
