import { type Head, replicaOn } from "../../../shared/protocol/head.ts";
import type { Segment } from "../../../shared/protocol/segment.ts";
import type { Checker } from "../check/checker.ts";
import type { Sealed } from "../check/replicas.ts";
import type { Cluster } from "../kernel/cluster.ts";

/** Counts the rare things that the protocol does, to show that the seeds reach them. */
export function countMilestones(cluster: Cluster, checker: Checker): void {
  const count = (milestones: Record<string, boolean>) => {
    for (const name in milestones) if (milestones[name]) cluster.count(name);
  };
  checker.stepObservers.push((log, before) => {
    if (log.head.version === before.version) return;
    count(ofHead(before, log.head));
    const [was, is] = [before, log.head].map((head) => replicaOn(head, head.leader));
    if (!was || !is || was.broker !== is.broker || was.manifest === is.manifest) return;
    count(ofSegments(checker.replicas.sealed(log, was), checker.replicas.sealed(log, is)));
  });
  cluster.callObservers.push(({ op, service }) => {
    if (op === "delete" && service === "objects") cluster.count("garbage collected");
  });
}

function ofHead(before: Head, after: Head): Record<string, boolean> {
  const applied = after.pending ? undefined : before.pending?.change.kind;
  const isLedAnew = after.leaderEpoch > before.leaderEpoch && after.leader !== null;
  const isReset = after.replicas.some(({ broker, since }) =>
    before.replicas.some((was) => was.broker === broker && was.since !== since),
  );
  return {
    spill: after.tailStart > before.tailStart,
    trim: after.visibleStart > before.visibleStart,
    "epoch pruned": after.leaderEpoch === before.leaderEpoch && after.epochs.length < before.epochs.length,
    "ISR shrink": applied === "shrink" && after.isr.length < before.isr.length,
    "ISR expand": applied === "expand" && after.isr.length > before.isr.length,
    election: applied === "elect" && isLedAnew,
    "preferred election": applied === "prefer" && isLedAnew,
    "partition offline": applied === "elect" && after.leader === null && before.leader !== null,
    truncation: after.logEnd < before.logEnd,
    "truncation below the tail": after.tailStart < before.tailStart,
    "unclean truncation": after.hw < before.hw,
    "reset after damage": isReset && applied === "reset",
    "reset after a truncation": isReset && applied === "elect",
    "reassignment finished": applied === "retire" && after.target === null,
  };
}

function ofSegments(before: Sealed, after: Sealed): Record<string, boolean> {
  const was = extentOf(before);
  const is = extentOf(after);
  const isNew = ({ id }: Segment) => !before.segments.some((segment) => segment.id === id);
  const hadTombstones = ({ baseOffset }: Segment) =>
    before.segments.some((old) => old.baseOffset === baseOffset && old.deleteHorizon !== null);
  const rewritten = after.segments.filter(isNew);
  const compacts = is.end === was.end && is.records < was.records;
  return {
    seal: is.end > was.end,
    merge: is.end === was.end && after.segments.length < before.segments.length,
    "manifest chunk": after.lists.length > 1,
    compaction: compacts,
    "compaction in several passes": compacts && rewritten.some(({ cleanedTo }) => cleanedTo < is.end),
    "last tombstone of a segment gone":
      compacts && rewritten.some((it) => it.deleteHorizon === null && hadTombstones(it)),
  };
}

const extentOf = ({ segments }: Sealed) => ({
  end: segments.at(-1)?.endOffset ?? 0,
  records: segments.reduce((sum, { records }) => sum + records, 0),
});
