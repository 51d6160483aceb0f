import { tokenClaims } from "../../../shared/protocol/claims.ts";
import { type Entry, type Head, replicaOn } from "../../../shared/protocol/head.ts";
import type { Segment } from "../../../shared/protocol/segment.ts";
import { packsFolder } from "../../../shared/store/objects/object-keys.ts";
import type { Checker } from "../check/checker.ts";
import type { Sealed } from "../check/replicas.ts";
import type { TrueEntry } from "../check/true-log.ts";
import type { Cluster } from "../kernel/cluster.ts";

/** Counts the rare things that the protocol does, to show that the seeds reach them. */
export function countMilestones(cluster: Cluster, checker: Checker): void {
  const count = (milestones: Record<string, boolean>) => {
    for (const name in milestones) if (milestones[name]) cluster.count(name);
  };
  checker.stepObservers.push((log, before) => {
    const entry = log.head.logEnd > before.logEnd ? log.head.tail.at(-1) : undefined;
    if (entry) count(ofEntry(entry));
    const parts = entry ? log.transactions.partsOf(log.entries.at(-1) as TrueEntry) : [];
    count({
      "lost marker replaced": parts.some(
        (it) => it.outcome && it.transaction.markers.some(({ placed }) => placed.isLost),
      ),
    });
    if (log.head.version === before.version) return;
    count(ofHead(before, log.head));
    const [was, is] = [before, log.head].map((head) => replicaOn(head, head.leader));
    if (!was || !is || was.broker !== is.broker || was.manifest === is.manifest) return;
    count(ofSegments(checker.replicas.sealed(log, was), checker.replicas.sealed(log, is)));
  });
  cluster.callObservers.push(({ op, service, key }) => {
    if (op === "delete" && service === "objects")
      cluster.count(key.startsWith(packsFolder) ? "pack collected" : "garbage collected");
  });
}

const ofEntry = ({ position, claims }: Entry): Record<string, boolean> => ({
  "entry in a pack": position !== null,
  "entry with no claim": claims.length === 0,
  "abort marker": claims.some((claim) => claim.kind === "marker" && claim.outcome === "abort"),
  "entry with several tokens": tokenClaims({ claims }).length > 1,
});

function ofHead(before: Head, after: Head): Record<string, boolean> {
  const applied = after.pending ? undefined : before.pending?.change.kind;
  const isLedAnew = after.leaderEpoch > before.leaderEpoch && after.leader !== null;
  const isReset = after.replicas.some(({ broker, since }) =>
    before.replicas.some((was) => was.broker === broker && was.since !== since),
  );
  return {
    upgrade: applied === "upgrade",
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
    "transaction index": rewritten.some(({ txnIndex }) => txnIndex),
    "sealed while open": rewritten.some(({ open }) => open),
    "compaction in several passes": compacts && rewritten.some(({ cleanedTo }) => cleanedTo < is.end),
    "last tombstone of a segment gone":
      compacts && rewritten.some((it) => it.deleteHorizon === null && hadTombstones(it)),
  };
}

const extentOf = ({ segments }: Sealed) => ({
  end: segments.at(-1)?.endOffset ?? 0,
  records: segments.reduce((sum, { records }) => sum + records, 0),
});
