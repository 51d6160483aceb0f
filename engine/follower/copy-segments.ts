import { mapLimited, mapPrefix } from "../../shared/concurrency.ts";
import { type Head, type Replica, replicaOn } from "../../shared/protocol/head.ts";
import { combinedTimes, firstWithin, type Segment } from "../../shared/protocol/segment.ts";
import { type Catalog, readCatalog, readCatalogEnds } from "../../shared/store/objects/manifests.ts";
import type { ReplicaView } from "../../shared/store/objects/replica-objects.ts";
import { putSegment, readSegment, transactionsOf } from "../../shared/store/objects/segments.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { commitSegments, isOutdated, segmentsPerCommitMax } from "../replicas/commit-segments.ts";
import { compareCatalogs } from "../replicas/compare-catalogs.ts";

const segmentsAtOnce = 8;

/** One round of copying the segments that `source` has past this replica's own. */
export async function extendSegments(view: ReplicaView, source: Replica): Promise<Head> {
  const from = { ...view, replica: source };
  const ours = await readCatalogEnds(view);
  const start = ours.segments.at(-1)?.endOffset ?? 0;
  const theirs = await readCatalog(from, start);
  const lacking = theirs.segments.filter((segment) => segment.endOffset > start);
  const copies = await mapPrefix(oneRoundOf(view, lacking), segmentsAtOnce, (segment) =>
    copy(view, from, segment, start),
  );
  return commit(view, source, ours, copies);
}

/**
 * One round of making this replica's segments the leader's, from the lowest offset up. Undefined when they already are.
 * In that order a replica loses a replaced value no later than it loses the tombstone.
 */
export async function mirrorLeader(view: ReplicaView): Promise<Head | undefined> {
  const leader = replicaOn(view.head, view.head.leader);
  if (!leader || leader === view.replica) return undefined;
  const from = { ...view, replica: leader };
  const { catalog: ours, lacking: allLacking } = await compareCatalogs(view, from);
  const lacking = oneRoundOf(view, allLacking);
  const end = lacking.at(-1)?.endOffset;
  if (end === undefined) return isOutdated(view, ours) ? commit(view, leader, ours, []) : undefined;

  const copies = await mapLimited(lacking, segmentsAtOnce, (segment) => copy(view, from, segment, 0));
  // An earlier leader may have split the same records into segments at other offsets.
  const straddling = ours.segments.find((segment) => segment.baseOffset < end && end < segment.endOffset);
  if (straddling) copies.push(await copy(view, view, straddling, end));
  return commit(view, leader, ours, copies);
}

function oneRoundOf({ ctx }: ReplicaView, segments: readonly Segment[]): Segment[] {
  return firstWithin(segments.slice(0, segmentsPerCommitMax), ctx.tuning.segmentBytesMax);
}

/** The part of `segment` from `start` on. It gets a new id, since an old one may be below the floor. */
async function copy(to: ReplicaView, from: ReplicaView, segment: Segment, start: number): Promise<Segment> {
  const range = { from: Math.max(start, segment.baseOffset), to: segment.endOffset };
  const provenance = range.from === segment.baseOffset ? segment : combinedTimes([segment]);
  return putSegment(to, await readSegment(from, segment), range, provenance, await transactionsOf(from, [segment]));
}

async function commit(view: ReplicaView, source: Replica, ours: Catalog, copies: readonly Segment[]): Promise<Head> {
  return (await commitSegments(view, ours, copies, { source })) ?? readHead(view.ctx, view.head.id);
}
