// A consumer that is behind asks for the next records as soon as it has handled the last. A long-lived process reads
// them meanwhile. Segments with one origin hold the same bytes, so what was read ahead cannot go stale.

import type { Batch } from "../../shared/kafka/record.ts";
import { mebibyte } from "../../shared/limits.ts";
import type { Context } from "../../shared/ports/context.ts";
import { type Head, replicaOn } from "../../shared/protocol/head.ts";
import { type Segment, totalBytes } from "../../shared/protocol/segment.ts";
import { findSegments } from "../../shared/store/objects/manifests.ts";
import type { ReplicaView } from "../../shared/store/objects/replica-objects.ts";
import { readSegmentRange } from "../../shared/store/objects/segments.ts";

/** Past this no more is read ahead. Evicting instead would waste every read when there are many partitions. */
const heldBytesMax = 32 * mebibyte;
const keptMs = 10_000;

const nameOf = (segment: Segment, offset: number) => `${segment.origin}/${offset}`;

/** Starts to read about `bytesMax` of the leader's sealed records from `offset`. The next fetch reports any failure. */
export async function readAhead(ctx: Context, head: Head, offset: number, bytesMax: number): Promise<void> {
  const replica = replicaOn(head, head.leader);
  if (!replica || offset >= replica.sealedEnd) return;
  const view = { ctx, head, replica };
  const [segment] = await findSegments(view, (span) => span.endOffset > offset).catch(() => []);
  const held = ctx.caches.readsAhead;
  // One batch is read however low the limit is.
  const bytes = Math.max(bytesMax, mebibyte);
  if (!segment || held.has(nameOf(segment, offset)) || totalBytes([...held.values()]) + bytes > heldBytesMax) return;
  const name = nameOf(segment, offset);
  const batches = readSegmentRange(view, segment, { from: offset, to: segment.endOffset }, bytesMax).catch(
    () => undefined,
  );
  held.set(name, { bytes, batches, cancelExpiry: ctx.clock.after(keptMs, () => held.delete(name)) });
}

/** Gives them once, so a fetch that stalls on them and turns to another replica reads that replica's store. */
export async function takeReadAhead(view: ReplicaView, segment: Segment, offset: number): Promise<Batch[] | undefined> {
  const held = view.ctx.caches.readsAhead;
  const read = view.anyCopy ? held.get(nameOf(segment, offset)) : undefined;
  if (!read) return undefined;
  held.delete(nameOf(segment, offset));
  read.cancelExpiry();
  return read.batches;
}
