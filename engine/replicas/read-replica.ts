import { mapPrefix } from "../../shared/concurrency.ts";
import type { Batch } from "../../shared/kafka/record.ts";
import type { Context } from "../../shared/ports/context.ts";
import { type BrokerId, type Head, type Replica, replicaOn } from "../../shared/protocol/head.ts";
import { firstWithin, type Segment } from "../../shared/protocol/segment.ts";
import { setDamaged } from "../../shared/protocol/transitions.ts";
import { activeObjectsAtOnce, readStamped } from "../../shared/store/objects/active.ts";
import { findSegments } from "../../shared/store/objects/manifests.ts";
import type { ReplicaView, Unreadable } from "../../shared/store/objects/replica-objects.ts";
import { type OffsetRange, readSegmentRange } from "../../shared/store/objects/segments.ts";
import { readHead, transition } from "../../shared/store/table/heads.ts";
import { readEntries } from "../../shared/store/table/pages.ts";
import { maintainSoon } from "../../shared/store/table/schedule.ts";
import { attempt } from "../../shared/store-error.ts";
import { takeReadAhead } from "./read-ahead.ts";

/** A range of offsets that the replica holds, and roughly how much of it is enough. */
export type Wanted = OffsetRange & Readonly<{ records: number; bytes: number }>;

const segmentsPerReadMax = 64;
const entriesPerReadMax = 1_024;

/**
 * Checked batches with no hole between them, starting with the one that covers `wanted.from`, from one round of
 * parallel reads. It stops short of anything unreadable, and throws only if that is the very first object.
 */
export async function readReplica(view: ReplicaView, wanted: Wanted): Promise<Batch[]> {
  const reads = wanted.from < view.replica.sealedEnd ? await planSealed(view, wanted) : await planActive(view, wanted);
  const pieces = await mapPrefix(reads, activeObjectsAtOnce, (read) => read());
  const batches: Batch[] = [];
  for (const batch of pieces.flat()) {
    // An entry may hold several batches, and the read may begin at any of them.
    if (batch.endOffset <= wanted.from) continue;
    if (batch.baseOffset > (batches.at(-1)?.endOffset ?? wanted.from)) break;
    batches.push(batch);
  }
  return batches;
}

async function planActive(view: ReplicaView, { from, to, records, bytes }: Wanted) {
  const entries = await readEntries(view.ctx, view.head, from, Math.min(to, from + records), entriesPerReadMax);
  return firstWithin(entries, bytes).map((entry) => () => readStamped(view, entry));
}

async function planSealed(view: ReplicaView, wanted: Wanted) {
  const segments = await findSegments(view, (span) => span.endOffset > wanted.from && span.baseOffset < wanted.to);
  if (!segments[0] || segments[0].baseOffset > wanted.from) {
    throw new Error(`the manifest on broker ${view.replica.broker} has no segment at offset ${wanted.from}`);
  }
  const reads: (() => Promise<Batch[]>)[] = [];
  let { records, bytes } = wanted;
  for (const segment of segments.slice(0, segmentsPerReadMax)) {
    const from = Math.max(wanted.from, segment.baseOffset);
    const to = Math.min(wanted.to, segment.endOffset, from + offsetsHolding(segment, records));
    const bytesMax = bytes;
    reads.push(
      async () => (await takeReadAhead(view, segment, from)) ?? readSegmentRange(view, segment, { from, to }, bytesMax),
    );
    const share = (to - from) / (segment.endOffset - segment.baseOffset);
    records -= Math.floor(segment.records * share);
    bytes -= Math.floor(segment.bytes * share);
    if (records <= 0 || bytes <= 0 || to < segment.endOffset) break;
  }
  return reads;
}

/**
 * Where to start a read that ends at `to` and holds about `records` or `bytes`, whichever is less. Batches can only be
 * read forwards. It stays within one segment, or within the active objects.
 */
export async function startBefore(view: ReplicaView, { from, to, records, bytes }: Wanted): Promise<number> {
  const { ctx, head, replica } = view;
  if (to > replica.sealedEnd) {
    const entriesOver = (offsets: number) =>
      readEntries(ctx, head, Math.max(from, replica.sealedEnd, to - offsets), to, entriesPerReadMax);
    const wide = await entriesOver(records);
    // Each entry has an offset, so the narrower read cannot be cut short.
    const entries = wide.length < entriesPerReadMax ? wide : await entriesOver(entriesPerReadMax);
    return Math.max(from, replica.sealedEnd, firstWithin(entries.toReversed(), bytes).at(-1)?.offset ?? to - 1);
  }
  const [segment] = await findSegments(view, (span) => span.baseOffset < to && span.endOffset >= to);
  if (!segment) throw new Error(`the manifest on broker ${replica.broker} has no segment at offset ${to - 1}`);
  const withinBytes = Math.ceil((bytes * (segment.endOffset - segment.baseOffset)) / segment.bytes);
  return Math.max(from, segment.baseOffset, to - Math.min(offsetsHolding(segment, records), withinBytes));
}

/** An estimate, since compaction thins a segment out unevenly. */
function offsetsHolding(segment: Segment, records: number): number {
  return Math.ceil((records * (segment.endOffset - segment.baseOffset)) / segment.records);
}

/** The other replicas that hold `offset`, furthest first. */
export function sourcesOf(head: Head, replica: Replica, offset: number): Replica[] {
  return head.replicas
    .filter((other) => other.broker !== replica.broker && other.end > offset)
    .sort((a, b) => b.end - a.end);
}

/** Whether what could not be read is really lost, and not just collected since `head` was read. */
export async function isLost(ctx: Context, head: Head, unreadable: Unreadable): Promise<boolean> {
  const fresh = await readHead(ctx, head.id);
  const [before, now] = [replicaOn(head, unreadable.broker), replicaOn(fresh, unreadable.broker)];
  return (
    fresh.leaderEpoch === head.leaderEpoch &&
    fresh.logStart === head.logStart &&
    now?.manifest === before?.manifest &&
    now !== undefined
  );
}

/** Asks for a repair if the object is lost. False when the head was merely stale. */
export async function reportIfLost(ctx: Context, head: Head, unreadable: Unreadable): Promise<boolean> {
  if (!(await isLost(ctx, head, unreadable))) return false;
  const { broker, offset } = unreadable;
  await attempt(markDamaged(ctx, head, broker));
  await attempt(maintainSoon(ctx, head.id, [{ broker, offset }]));
  return true;
}

/** Shows the damage in the partition's state, and keeps the replica from joining the ISR until it is repaired. */
export async function markDamaged(ctx: Context, head: Head, broker: BrokerId): Promise<void> {
  const replica = replicaOn(head, broker);
  if (replica) await transition(ctx, head, setDamaged(replica, true));
}
