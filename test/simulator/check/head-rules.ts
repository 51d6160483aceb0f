import { splitBatches } from "../../../shared/kafka/batch.ts";
import type { Entry, Head } from "../../../shared/protocol/head.ts";
import { breachBetween, breachIn } from "../../../shared/protocol/invariants.ts";
import { lastStableOffset } from "../../../shared/protocol/stability.ts";
import type { TrueLog } from "./true-log.ts";
import { Violation } from "./violation.ts";

export function describeHead(head: Head): string {
  const replicas = head.replicas.map(({ broker, sealedEnd, end, since }) => `${broker}:${sealedEnd}/${end}@${since}`);
  return [
    `v${head.version} epoch=${head.leaderEpoch} leader=${head.leader} isr=${head.isr} min=${head.settings.minIsr}`,
    `start=${head.logStart} hw=${head.hw} end=${head.logEnd} tail=${head.tailStart}+${head.tail.length}`,
    `[${replicas.join(" ")}]`,
    head.stability ? `stable=${lastStableOffset(head)}${head.stability.isStale ? "?" : ""}` : "",
    head.settings.unclean ? "unclean" : "",
    head.target ? `target=${head.target}` : "",
    head.pending ? `pending=${JSON.stringify(head.pending.change)}` : "",
  ]
    .filter(Boolean)
    .join(" ");
}

/** The roles check these rules on the head that they mean to write, and the simulator on the one that is stored. */
export function checkStep(before: Head, after: Head): void {
  const breach = breachBetween(before, after) ?? breachIn(after);
  if (!breach) return;
  const heads = `before: ${describeHead(before)}\n  after:  ${describeHead(after)}`;
  throw new Violation(breach.property, `${breach.detail}\n  ${heads}`);
}

/** What must hold of every head, given the log's true entries. */
export function checkShape(log: TrueLog): void {
  const { head } = log;
  const broken = (rule: string, detail: string) => new Violation(rule, `${detail}: ${describeHead(head)}`);

  if (!log.isBoundary(head.logStart)) throw broken("P5", "the log starts inside an entry");
  const first = log.entries.length - head.tail.length;
  const tailIsTrue = head.tail.every(({ objectId }, index) => log.entries[first + index]?.entry.objectId === objectId);
  if (!tailIsTrue || head.tailStart !== (log.entries[first]?.offset ?? head.logEnd)) {
    throw broken("P5", "the tail is not the end of what was appended");
  }
}

/** The epoch history must give every entry it still covers to the epoch that appended it. */
export function checkEpochHistory(log: TrueLog): void {
  const { epochs, logEnd } = log.head;
  for (const [index, { epoch, startOffset }] of epochs.entries()) {
    const stray = log.between(startOffset, epochs[index + 1]?.startOffset ?? logEnd).find((it) => it.epoch !== epoch);
    if (startOffset <= logEnd && !stray) continue;
    throw new Violation(
      "P1",
      `the epoch history ${JSON.stringify(epochs)} is wrong at offset ${stray?.offset ?? startOffset}`,
    );
  }
}

/** An entry's bytes hold as many records as it says, and its claims cover whole batches, in order. */
export function checkClaims({ count, claims }: Entry, bytes: Uint8Array): void {
  const boundaries = [0];
  for (const batch of splitBatches(bytes)) boundaries.push((boundaries.at(-1) ?? 0) + batch.count);
  if (boundaries.at(-1) !== count) throw new Violation("P5", `an entry of ${count} records holds ${boundaries.at(-1)}`);
  let next = 0;
  for (const { offsetDelta, count } of claims) {
    if (offsetDelta < next || !boundaries.includes(offsetDelta) || !boundaries.includes(offsetDelta + count)) {
      throw new Violation("P3", `a claim of ${count} records from ${offsetDelta} does not cover whole batches`);
    }
    next = offsetDelta + count;
  }
}
