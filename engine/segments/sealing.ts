import { mapLimited } from "../../shared/concurrency.ts";
import { decodeRecords } from "../../shared/kafka/batch.ts";
import { allocate } from "../../shared/kafka/bytes.ts";
import type { Batch } from "../../shared/kafka/record.ts";
import { endOf } from "../../shared/protocol/epoch-history.ts";
import type { PlacedEntry } from "../../shared/protocol/head.ts";
import { recordTime } from "../../shared/protocol/retention.ts";
import { nextMerge, rollEntries } from "../../shared/protocol/rolling.ts";
import {
  combinedTimes,
  firstWithin,
  type Segment,
  type SegmentLimits,
  type SegmentTimes,
  segmentLimits,
  totalBytes,
} from "../../shared/protocol/segment.ts";
import { foldTransactions } from "../../shared/protocol/stability.ts";
import type { TopicConfig } from "../../shared/protocol/topic.ts";
import { activeObjectsAtOnce, readStamped } from "../../shared/store/objects/active.ts";
import type { ReplicaView } from "../../shared/store/objects/replica-objects.ts";
import { putSegment, readSegment, transactionsOf } from "../../shared/store/objects/segments.ts";
import { collectPacksSoon } from "../../shared/store/table/pack-plan.ts";
import { readEntries } from "../../shared/store/table/pages.ts";
import { attempt } from "../../shared/store-error.ts";
import { segmentsPerCommitMax } from "../replicas/commit-segments.ts";
import { openAtSealedEnd } from "../replicas/transactions.ts";
import { Pacer } from "./pacer.ts";

/** A few seconds of reading small objects. */
const entriesPerSealMax = 2_048;
const segmentsAtOnce = 8;

/** New segments of the leader's committed entries below `to`: as many as one step may hold in memory. */
export async function sealEntries(view: ReplicaView, to: number, config: TopicConfig): Promise<Segment[]> {
  const { ctx, head, replica } = view;
  const limits = segmentLimits(config, ctx.tuning.segmentBytesMax);
  const committed = await readEntries(ctx, head, replica.sealedEnd, Math.min(to, head.hw), entriesPerSealMax);
  const rolled = rollEntries(firstWithin(committed, ctx.tuning.segmentBytesMax), limits).slice(0, segmentsPerCommitMax);
  const stamped = await mapLimited(rolled.flatMap(withRoom), activeObjectsAtOnce, async ({ entry, room }) => {
    return { entry, batches: await readStamped(view, entry, room) };
  });
  if (committed.some(({ position }) => position !== null)) await attempt(collectPacksSoon(ctx));
  const pacer = new Pacer(ctx.clock);
  const times = new Map<PlacedEntry, SegmentTimes>();
  for (const { entry, batches } of stamped) times.set(entry, await timesOf(entry, batches, config, pacer));
  const batches = stamped.flatMap((each) => each.batches);
  const open = await openAtSealedEnd(view);
  const planned = rolled.map((entries) => {
    const aborted = entries.flatMap((entry) => foldTransactions(open, entry));
    return { entries, transactions: { aborted, open: [...open.values()] } };
  });
  return mapLimited(planned, segmentsAtOnce, ({ entries, transactions }) => {
    const range = { from: Math.min(...entries.map((entry) => entry.offset)), to: Math.max(...entries.map(endOf)) };
    return putSegment(
      view,
      batches,
      range,
      combinedTimes(entries.flatMap((entry) => times.get(entry) ?? [])),
      transactions,
    );
  });
}

/** Gives each entry its place in the segment's log, so that its bytes are copied only once. */
function withRoom(entries: readonly PlacedEntry[]) {
  const log = allocate(totalBytes(entries));
  let end = 0;
  return entries.map((entry) => {
    end += entry.bytes;
    return { entry, room: log.subarray(end - entry.bytes, end) };
  });
}

async function timesOf(
  { time }: PlacedEntry,
  batches: readonly Batch[],
  config: TopicConfig,
  pacer: Pacer,
): Promise<SegmentTimes> {
  let maxRecordTime = 0;
  for (const batch of batches) {
    maxRecordTime = Math.max(maxRecordTime, recordTime(batch.maxTimestamp, time));
    // A batch's largest timestamp hides a record that has none. Only this basis makes it worth decoding to find one.
    if (config["retention.basis"] !== "record" || maxRecordTime === time) continue;
    if (decodeRecords(batch).some(({ timestamp }) => timestamp < 0)) maxRecordTime = time;
    await pacer.after(batch);
  }
  return { firstAppendedAt: time, appendedAt: time, maxRecordTime };
}

/** One segment in the place of the lowest run that is worth merging, if there is one. */
export async function mergeSegments(
  view: ReplicaView,
  segments: readonly Segment[],
  limits: SegmentLimits,
): Promise<Segment[]> {
  const run = nextMerge(segments, limits, view.ctx.tuning.mergeFanIn);
  if (!run) return [];
  const batches = (await mapLimited(run, segmentsAtOnce, (segment) => readSegment(view, segment))).flat();
  const range = {
    from: Math.min(...run.map((each) => each.baseOffset)),
    to: Math.max(...run.map((each) => each.endOffset)),
  };
  const cleanedTo = Math.min(...run.map((each) => each.cleanedTo));
  return [
    await putSegment(view, batches, range, { ...combinedTimes(run), cleanedTo }, await transactionsOf(view, run)),
  ];
}
