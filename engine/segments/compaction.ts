import { decodeRecords, rewriteBatch } from "../../shared/kafka/batch.ts";
import { isControl } from "../../shared/kafka/batch-header.ts";
import type { Batch, LogRecord } from "../../shared/kafka/record.ts";
import { abortedBy } from "../../shared/kafka/transactions.ts";
import { limits } from "../../shared/limits.ts";
import type { CleaningPass } from "../../shared/protocol/cleaning.ts";
import { replicaOn } from "../../shared/protocol/head.ts";
import { combinedTimes, firstWithin, type Segment } from "../../shared/protocol/segment.ts";
import { type Catalog, readCatalog } from "../../shared/store/objects/manifests.ts";
import type { ReplicaView } from "../../shared/store/objects/replica-objects.ts";
import { putSegment, readSegment, transactionsOf } from "../../shared/store/objects/segments.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { commitSegments, segmentsPerCommitMax } from "../replicas/commit-segments.ts";
import { abortedIn } from "../replicas/transactions.ts";
import { OffsetMap } from "./offset-map.ts";
import { Pacer } from "./pacer.ts";

/** Each key's highest offset below `to`. */
type LatestOffsets = Readonly<{ offsets: OffsetMap; to: number }>;

/** Building the offset map commits nothing, so most of the time is kept for rewriting segments. */
const learningShare = 0.4;

/**
 * Removes replaced records from the leader's segments, from the lowest offset up, committing as it goes. Each segment
 * records how far it has been cleaned, so whoever comes next takes up where this stopped.
 */
export async function clean(
  start: ReplicaView,
  first: Catalog,
  pass: CleaningPass,
  horizon: number,
  deadline: Deadline,
) {
  const latest = await learnKeys(start, first.segments, pass, deadline.share(learningShare));
  let [view, catalog] = [start, first];
  do {
    const uncleaned = catalog.segments.filter((segment) => segment.cleanedTo < latest.to);
    if (uncleaned.length === 0) return;
    const cleaned = await rewriteEach(view, uncleaned, latest.to, deadline, async (segment) => {
      const isAborted = await abortedTest(view, segment, latest.to);
      return (batch) => cleanBatch(batch, latest, horizon, isAborted(batch) !== undefined);
    });
    const head = await commitSegments(view, catalog, cleaned);
    const replica = head && replicaOn(head, view.replica.broker);
    if (head?.leaderEpoch !== start.head.leaderEpoch || !replica) return;
    view = { ...view, head, replica };
    catalog = await readCatalog(view);
  } while (!deadline.passed);
}

/** The first of `segments`, without the tombstones and markers whose horizon is before `now`. */
export function purgeTombstones(
  view: ReplicaView,
  segments: readonly Segment[],
  now: number,
  deadline: Deadline,
): Promise<Segment[]> {
  return rewriteEach(view, segments, 0, deadline, async () => (batch) => {
    if (batch.deleteHorizon === null || batch.deleteHorizon >= now) return batch;
    return rewriteBatch(
      batch,
      decodeRecords(batch).filter((record) => !isControl(batch) && !isTombstone(record)),
      null,
    );
  });
}

/** Stops early, at a batch's end, when memory or time is used up. The rest is left for another pass. */
async function learnKeys(view: ReplicaView, segments: readonly Segment[], pass: CleaningPass, deadline: Deadline) {
  const { tuning, random } = view.ctx;
  const inPass = segments.filter(({ baseOffset, endOffset }) => endOffset > pass.from && baseOffset < pass.to);
  const records = inPass.reduce((sum, segment) => sum + segment.records, 0);
  // The batch that reaches the limit is learned whole.
  const keysMax = Math.min(records, tuning.compactionKeysMax + limits.recordsPerBatchMax);
  const offsets = new OffsetMap(keysMax, Math.floor(random.fraction() * 2 ** 32));
  const pacer = new Pacer(view.ctx.clock);
  let to = pass.from;
  for (const segment of inPass) {
    const isAborted = await abortedTest(view, segment, pass.to);
    for (const batch of await readSegment(view, segment)) {
      if (batch.endOffset <= to || batch.baseOffset >= pass.to) continue;
      // Neither a marker's key nor an aborted record's replaces anything.
      const records = isControl(batch) || isAborted(batch) ? [] : decodeRecords(batch);
      for (const { key, offset } of records) if (key) offsets.set(key, offset);
      to = batch.endOffset;
      if (offsets.size >= tuning.compactionKeysMax) return { offsets, to };
      await pacer.after(batch);
    }
    if (deadline.passed) break;
  }
  return { offsets, to };
}

async function abortedTest(view: ReplicaView, { baseOffset, endOffset }: Segment, to: number) {
  return abortedBy(
    await abortedIn(view, { from: Math.max(baseOffset, view.head.logStart), to: Math.min(endOffset, to) }),
  );
}

function cleanBatch(batch: Batch, latest: LatestOffsets, horizon: number, isAborted: boolean): Batch {
  if (batch.count === 0 || batch.baseOffset >= latest.to) return batch;
  if (isAborted) return rewriteBatch(batch, [], null);
  // A marker stays as long as a tombstone does, and for the same reason: some replica may still have its records.
  if (isControl(batch))
    return batch.deleteHorizon === null ? rewriteBatch(batch, decodeRecords(batch), horizon) : batch;
  // Records without a key date from before the topic was compacted. Nothing can replace them, so they stay.
  const kept = decodeRecords(batch).filter(({ key, offset }) => !key || (latest.offsets.get(key) ?? offset) <= offset);
  const deleteHorizon = kept.some(isTombstone) ? (batch.deleteHorizon ?? horizon) : null;
  return kept.length === batch.count && deleteHorizon === batch.deleteHorizon
    ? batch
    : rewriteBatch(batch, kept, deleteHorizon);
}

/** One commit's worth, or as many as there is time for. A segment that nothing changes in is not written again. */
async function rewriteEach(
  view: ReplicaView,
  segments: readonly Segment[],
  cleanedTo: number,
  deadline: Deadline,
  rewriterFor: (segment: Segment) => Promise<(batch: Batch) => Batch>,
) {
  const rewritten: Segment[] = [];
  const pacer = new Pacer(view.ctx.clock);
  for (const segment of firstWithin(segments.slice(0, segmentsPerCommitMax), view.ctx.tuning.segmentBytesMax)) {
    const [before, rewrite] = await Promise.all([readSegment(view, segment), rewriterFor(segment)]);
    const after: Batch[] = [];
    for (const batch of before) {
      after.push(rewrite(batch));
      await pacer.after(batch);
    }
    const provenance = { ...combinedTimes([segment]), cleanedTo: Math.max(segment.cleanedTo, cleanedTo) };
    const range = { from: segment.baseOffset, to: segment.endOffset };
    const isUnchanged = after.every((batch, index) => batch === before[index]);
    rewritten.push(
      isUnchanged
        ? { ...segment, ...provenance }
        : await putSegment(view, after, range, provenance, await transactionsOf(view, [segment])),
    );
    if (deadline.passed) break;
  }
  return rewritten;
}

const isTombstone = (record: LogRecord): boolean => record.key !== null && record.value === null;
