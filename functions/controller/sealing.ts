import type { PlacedEntry } from "../../shared/protocol/head.ts";
import { endOf } from "../../shared/protocol/lineage.ts";
import { nextMerge, rollEntries } from "../../shared/protocol/rolling.ts";
import { firstWithin, type Segment, type SegmentLimits } from "../../shared/protocol/segment.ts";
import { activeObjectsAtOnce, readStamped } from "../../shared/store/active.ts";
import { segmentsPerCommitMax } from "../../shared/store/commit-segments.ts";
import { readEntries } from "../../shared/store/pages.ts";
import type { ReplicaView } from "../../shared/store/replica-objects.ts";
import { putSegment, readSegment } from "../../shared/store/segments.ts";
import { mapLimited } from "../../shared/waiting.ts";

/** A few seconds of reading small objects. */
const entriesPerSealMax = 2_048;
const segmentsAtOnce = 8;

/** New segments of the leader's committed entries below `to`: as many as one step may hold in memory. */
export async function sealEntries(view: ReplicaView, to: number, limits: SegmentLimits): Promise<Segment[]> {
  const { ctx, head, replica } = view;
  const committed = await readEntries(ctx, head, replica.sealedEnd, Math.min(to, head.hw), entriesPerSealMax);
  const rolled = rollEntries(firstWithin(committed, ctx.tuning.segmentBytesMax), limits).slice(0, segmentsPerCommitMax);
  const batches = (await mapLimited(rolled.flat(), activeObjectsAtOnce, (entry) => readStamped(view, entry))).flat();
  return mapLimited(rolled, segmentsAtOnce, (entries: readonly PlacedEntry[]) => {
    const range = { from: Math.min(...entries.map((entry) => entry.offset)), to: Math.max(...entries.map(endOf)) };
    return putSegment(view, batches, range, { appendedAt: Math.max(...entries.map((entry) => entry.time)) });
  });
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
  const appendedAt = Math.max(...run.map((segment) => segment.appendedAt));
  return [
    await putSegment(view, batches, range, { appendedAt, cleanedTo: Math.min(...run.map((each) => each.cleanedTo)) }),
  ];
}
