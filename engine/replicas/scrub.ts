import { isMarkers } from "../../shared/protocol/claims.ts";
import { endOf } from "../../shared/protocol/epoch-history.ts";
import { firstWithin } from "../../shared/protocol/segment.ts";
import { activeObjectsAtOnce, readActive } from "../../shared/store/objects/active.ts";
import { findSegments } from "../../shared/store/objects/manifests.ts";
import { type ReplicaView, Unreadable } from "../../shared/store/objects/replica-objects.ts";
import { touchSegment, verifySegment } from "../../shared/store/objects/segments.ts";
import { readEntries, readEntryAt, StaleHead } from "../../shared/store/table/pages.ts";
import { StoreError } from "../../shared/store-error.ts";
import { reportIfLost } from "./read-replica.ts";

const rangeBytesMax = 16 * 1024 * 1024;
const rangeSegmentsMax = 8;

/** Whether the replica's first object is there, which it is not after a wipe. A loss is reported for repair. */
export function startsIntact(cached: ReplicaView): Promise<boolean> {
  const view = { ...cached, uncached: true };
  return reportingLoss(view, touchFirstObject(view)).then((touched) => touched === true);
}

async function touchFirstObject(view: ReplicaView): Promise<true> {
  const { head, replica } = view;
  const [segment] = await findSegments(view, (span) => span.endOffset > head.logStart);
  const entry = !segment && replica.end > head.logStart ? await firstStoredEntry(view) : undefined;
  if (segment) await touchSegment(view, segment);
  if (entry) await readActive(view, entry);
  return true;
}

/** Markers have no object, so they would not show a wipe. */
export async function firstStoredEntry(view: ReplicaView) {
  const first = await readEntryAt(view.ctx, view.head, view.head.logStart);
  return first && isMarkers(first) ? (await activeRange(view, first.offset)).find((entry) => !isMarkers(entry)) : first;
}

/** Reads a range of the replica in full, from `offset` on, and gives the offset after it. Throws the first damage. */
export async function verifyRange(cached: ReplicaView, offset: number): Promise<number> {
  const view = { ...cached, uncached: true };
  const { replica } = view;
  if (offset < replica.sealedEnd) {
    const segments = (await findSegments(view, (span) => span.endOffset > offset)).slice(0, rangeSegmentsMax);
    const range = firstWithin(segments, rangeBytesMax);
    await allInOrder(range.map((segment) => verifySegment(view, segment)));
    return range.at(-1)?.endOffset ?? replica.sealedEnd;
  }
  const range = await activeRange(view, offset);
  await allInOrder(range.map((entry) => readActive(view, entry)));
  return Math.max(offset, ...range.map(endOf));
}

export async function activeRange({ ctx, head, replica }: ReplicaView, offset: number) {
  return firstWithin(await readEntries(ctx, head, offset, replica.end, activeObjectsAtOnce), rangeBytesMax);
}

/** Undefined when the check could not be finished, or found damage, which is then reported. */
export async function reportingLoss<T>({ ctx, head }: ReplicaView, check: Promise<T>): Promise<T | undefined> {
  try {
    return await check;
  } catch (error) {
    if (error instanceof StoreError || error instanceof StaleHead) return undefined;
    if (!(error instanceof Unreadable)) throw error;
    await reportIfLost(ctx, head, error);
    return undefined;
  }
}

/** Fails as the first in the list to fail does, not the quickest. */
async function allInOrder(checks: readonly Promise<unknown>[]): Promise<void> {
  for (const check of await Promise.allSettled(checks)) if (check.status === "rejected") throw check.reason;
}
