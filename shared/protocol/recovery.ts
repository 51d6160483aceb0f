import { endOf, placedTail } from "./epoch-history.ts";
import { type BrokerId, type EpochStart, emptyReplica, type Head, newHead, type Replica } from "./head.ts";
import { staleStability } from "./stability.ts";

/** A manifest found in a bucket, and the offsets `[start, sealedEnd)` for which its segments are all there. */
export type Checkpoint = Readonly<{
  broker: BrokerId;
  since: number;
  manifest: string;
  /** The least format that a head needs to use it. */
  format: number;
  hasTransactions: boolean;
  assigned: readonly BrokerId[];
  headVersion: number;
  leaderEpoch: number;
  epochs: readonly EpochStart[];
  visibleStart: number;
  start: number;
  sealedEnd: number;
}>;

/** The lost table may have held elections that no checkpoint saw, and readers may remember their epochs. */
const epochLeap = 100_000;

/**
 * The head that the buckets support. `blank` is a new head for the partition, and `known` what a restored table still
 * has: its committed entries are kept where they reach past the checkpoints.
 */
export function recoverHead(blank: Head, known: Head | undefined, found: readonly Checkpoint[], now: number): Head {
  const newest = found.toSorted((a, b) => b.leaderEpoch - a.leaderEpoch || b.headVersion - a.headVersion)[0];
  const epochHistory = known && known.leaderEpoch >= (newest?.leaderEpoch ?? 0) ? known.epochs : (newest?.epochs ?? []);
  const survives = (epoch: number, end: number) =>
    epochHistory.every((next) => next.epoch <= epoch || next.startOffset >= end);
  const visibleStart = Math.max(known?.visibleStart ?? 0, ...found.map((checkpoint) => checkpoint.visibleStart));
  const records = ({ start, sealedEnd }: Checkpoint) => Math.max(0, sealedEnd - Math.max(start, visibleStart));
  const ranked = found
    .filter((checkpoint) => survives(checkpoint.leaderEpoch, checkpoint.sealedEnd))
    .sort((a, b) => records(b) - records(a) || b.sealedEnd - a.sealedEnd || b.headVersion - a.headVersion);

  const leaderEpoch = Math.max(known?.leaderEpoch ?? 0, newest?.leaderEpoch ?? 0) + epochLeap;
  const unsealed =
    known && survives(known.leaderEpoch, known.hw) ? withUnsealed(known, ranked, leaderEpoch) : undefined;
  const log = unsealed ?? fromSegments(blank, ranked, leaderEpoch, known?.hw ?? visibleStart);
  const isr = log.replicas.filter((replica) => replica.end === log.logEnd).map(({ broker }) => broker);
  return {
    ...log,
    format: Math.max(log.format, known?.format ?? 1, ...found.map((checkpoint) => checkpoint.format)),
    version: Math.max(known?.version ?? 0, ...found.map((checkpoint) => checkpoint.headVersion)) + 1,
    leaderEpoch,
    leader: isr[0] ?? null,
    isr,
    settings: blank.settings,
    epochs: [
      ...epochHistory.filter((epoch) => epoch.startOffset < log.logEnd),
      { epoch: leaderEpoch, startOffset: log.logEnd, time: now },
    ],
    visibleStart: Math.min(log.logEnd, Math.max(log.logStart, visibleStart)),
    hw: log.logEnd,
    stability: known?.stability || found.some((checkpoint) => checkpoint.hasTransactions) ? staleStability : null,
    pending: null,
  };
}

/** The log ends where the best checkpoint does. With none, it is empty at `lastKnownEnd`, so offsets do not restart. */
function fromSegments(blank: Head, ranked: readonly Checkpoint[], since: number, lastKnownEnd: number): Head {
  const [best] = ranked;
  const [logStart, logEnd] = best ? [best.start, best.sealedEnd] : [lastKnownEnd, lastKnownEnd];
  const assigned = best ? [...new Set([...best.assigned, best.broker])] : blank.replicas.map(({ broker }) => broker);
  const replicas = assigned.map((broker) => {
    const own = ranked.find((each) => each.broker === broker && each.start <= logStart && each.sealedEnd <= logEnd);
    return own ? sealedBy(own, logStart) : emptyReplica(broker, since, logStart);
  });
  return { ...newHead(blank.id, assigned, blank.settings, 0), replicas, logStart, logEnd, tailStart: logEnd };
}

/**
 * The table's own head, truncated at its high watermark and pointed at the newest manifests, if that gives a longer
 * log.
 */
function withUnsealed(known: Head, ranked: readonly Checkpoint[], since: number): Head | undefined {
  const { hw: logEnd } = known;
  const logStart = Math.max(known.logStart, ranked[0]?.start ?? 0);
  if (logEnd <= (ranked[0]?.sealedEnd ?? known.logStart)) return undefined;
  const replicas = known.replicas.map((replica): Replica => {
    const end = Math.max(logStart, Math.min(replica.end, logEnd));
    const own = ranked.find(
      (each) => each.broker === replica.broker && each.start <= logStart && each.sealedEnd <= logEnd,
    );
    if (!own && replica.sealedEnd <= known.logStart) return { ...replica, manifest: null, sealedEnd: logStart, end };
    if (!own) return emptyReplica(replica.broker, since, logStart);
    const sealed = sealedBy(own, logStart);
    const hasTheRest = own.since === replica.since && sealed.sealedEnd >= replica.sealedEnd;
    return hasTheRest ? { ...sealed, end: Math.max(sealed.end, end) } : sealed;
  });
  if (!replicas.some((replica) => replica.end === logEnd)) return undefined;
  const tail = known.tail
    .slice(0, placedTail(known).filter((entry) => endOf(entry) <= logEnd).length)
    .map((entry) => ({ ...entry, holders: [] }));
  return { ...known, replicas, logStart, logEnd, tail, tailStart: Math.min(known.tailStart, logEnd) };
}

function sealedBy({ broker, since, manifest, sealedEnd }: Checkpoint, logStart: number): Replica {
  return { ...emptyReplica(broker, since, Math.max(logStart, sealedEnd)), manifest };
}
