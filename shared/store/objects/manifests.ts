import { mapLimited } from "../../concurrency.ts";
import { CorruptData } from "../../kafka/record.ts";
import { epochEnd } from "../../protocol/epoch-history.ts";
import { assignedTo, type BrokerId, type EpochStart, type PartitionId } from "../../protocol/head.ts";
import { recordTime } from "../../protocol/retention.ts";
import type { Segment } from "../../protocol/segment.ts";
import { hasTransactions } from "../../protocol/segment.ts";
import { decodeDocument, encodeDocument } from "./document.ts";
import { checkShape, type ListKind } from "./manifest-shape.ts";
import { manifestKey, newObjectId } from "./object-keys.ts";
import { cacheObject, putObject, type ReplicaView, readCached, Unreadable } from "./replica-objects.ts";

/** Stands for a run of older segments, which are listed in an object of their own. */
export type ChunkSummary = Pick<Segment, "id" | "baseOffset" | "endOffset" | "maxTimestamp">;

export type Chunk = Readonly<{ id: string; segments: readonly Segment[] }>;

/**
 * Names the object that holds the producer state as of the offset `end`, which is at least the manifest's `sealedEnd`.
 * Snapshots with one origin hold the same state.
 */
export type ProducerSnapshot = Readonly<{ id: string; origin: string; end: number }>;

/** A replica's list of segments, and a checkpoint: enough of the head to read the replica without the table. */
export type Manifest = Chunk &
  Readonly<{
    /** These come before `segments`. */
    chunks: readonly ChunkSummary[];
    partition: PartitionId;
    broker: BrokerId;
    assigned: readonly BrokerId[];
    headVersion: number;
    topicVersion: number;
    leaderEpoch: number;
    epochs: readonly EpochStart[];
    visibleStart: number;
    sealedEnd: number;
    /** Absent while the partition has no idempotent producer. */
    producers?: ProducerSnapshot | undefined;
  }>;

export const formatOf = (list: Chunk | Manifest): number =>
  ("producers" in list && list.producers) || list.segments.some(hasTransactions) ? 2 : 1;

/** A manifest with its chunks read. `segments` leaves out those that the log's start has passed. */
export type Catalog = Readonly<{ manifest?: Manifest; chunks: readonly Chunk[]; segments: readonly Segment[] }>;

const chunksAtOnce = 16;

/** Undefined when there is none, or when it is lost but the log's start has passed all that it listed. */
export async function readManifest(view: ReplicaView): Promise<Manifest | undefined> {
  const { manifest, sealedEnd } = view.replica;
  if (manifest === null) return undefined;
  return readList<Manifest>(view, manifest, "manifest").catch((error: unknown) => {
    if (error instanceof Unreadable && sealedEnd <= view.head.logStart) return undefined;
    throw error;
  });
}

export async function readCatalog(view: ReplicaView): Promise<Catalog> {
  const manifest = await readManifest(view);
  if (!manifest) return { chunks: [], segments: [] };
  const live = manifest.chunks.filter((chunk) => chunk.endOffset > view.head.logStart);
  const chunks = await mapLimited(live, chunksAtOnce, ({ id }) => readList<Chunk>(view, id, "chunk"));
  const listed = [...chunks, manifest].flatMap((list) => list.segments);
  // An unclean election may have truncated the offsets that a segment was cleaned against, and new records use them
  // again.
  const cutAt = epochEnd(view.head, manifest.leaderEpoch);
  const segments = listed
    .filter((segment) => segment.endOffset > view.head.logStart)
    .map((segment) => (segment.cleanedTo > cutAt ? { ...segment, cleanedTo: cutAt } : segment));
  return { manifest, chunks, segments };
}

/** The segments that `matches` accepts, from the first chunk that has any. It is also asked about whole chunks. */
export async function findSegments(view: ReplicaView, matches: (span: ChunkSummary) => boolean): Promise<Segment[]> {
  const manifest = await readManifest(view);
  for (const summary of manifest?.chunks.filter(matches) ?? []) {
    const found = (await readList<Chunk>(view, summary.id, "chunk")).segments.filter(matches);
    if (found.length > 0) return found;
  }
  return manifest?.segments.filter(matches) ?? [];
}

/** Stores a manifest of `segments`, reusing the chunks of `previous` that have not changed. */
export async function putManifest(
  view: ReplicaView,
  previous: Catalog,
  segments: readonly Segment[],
  { topicVersion, producers }: Pick<Manifest, "topicVersion" | "producers">,
) {
  const { ctx, head, replica } = view;
  const { chunks, newest } = intoChunks(view, previous, segments);
  const manifest: Manifest = {
    id: newObjectId(ctx, head),
    partition: head.id,
    broker: replica.broker,
    assigned: head.target ?? assignedTo(head),
    headVersion: head.version,
    topicVersion,
    leaderEpoch: head.leaderEpoch,
    epochs: head.epochs,
    visibleStart: head.visibleStart,
    sealedEnd: segments.at(-1)?.endOffset ?? replica.sealedEnd,
    chunks: chunks.map(summarise),
    segments: newest,
    producers,
  };
  const reused = new Set(previous.chunks);
  const newChunks = chunks.filter((chunk) => !reused.has(chunk));
  // The manifest goes last, so that whoever finds it in the bucket also finds all that it names.
  await mapLimited(newChunks, chunksAtOnce, (chunk) => putList(view, chunk));
  await putList(view, manifest);
  return { manifest, newChunks };
}

function intoChunks({ ctx, head }: ReplicaView, previous: Catalog, segments: readonly Segment[]) {
  const size = ctx.tuning.manifestChunkSegments;
  const reusable = new Map(previous.chunks.map((chunk) => [chunk.segments[0], chunk]));
  const chunks: Chunk[] = [];
  const loose: Segment[] = [];
  const close = (count: number) => chunks.push({ id: newObjectId(ctx, head), segments: loose.splice(0, count) });
  for (let index = 0; index < segments.length; ) {
    const chunk = reusable.get(segments[index]);
    const isUnchanged = chunk?.segments.every((segment, within) => segment === segments[index + within]);
    // A short run in the middle is joined with its neighbour, so that compaction cannot leave a trail of tiny chunks.
    const leavesTinyChunk = chunks.length > 0 && loose.length > 0 && loose.length < size / 2;
    if (chunk && isUnchanged && !leavesTinyChunk) {
      if (loose.length > 0) close(loose.length);
      chunks.push(chunk);
      index += chunk.segments.length;
    } else {
      loose.push(...segments.slice(index, index + 1));
      index += 1;
      // The newest few stay out, since they are about to be merged.
      if (loose.length >= size * 1.5) close(size);
    }
  }
  return { chunks, newest: loose };
}

function summarise({ id, segments }: Chunk): ChunkSummary {
  return {
    id,
    baseOffset: segments[0]?.baseOffset ?? 0,
    endOffset: segments.at(-1)?.endOffset ?? 0,
    maxTimestamp: Math.max(...segments.map((segment) => segment.maxTimestamp)),
  };
}

export function parseList<List extends Chunk>(bytes: Uint8Array, id: string, kind: ListKind = "chunk"): List {
  const list = decodeDocument<List | null>("manifest", bytes);
  if (list?.id !== id) throw new CorruptData("it is another document");
  checkShape(list, kind);
  return { ...list, segments: list.segments.map(withTimes) };
}

/** A segment may have been stored without these two times, which are then estimated from the others. */
function withTimes(segment: Segment): Segment {
  const { appendedAt, maxTimestamp } = segment;
  const { firstAppendedAt = appendedAt, maxRecordTime = recordTime(maxTimestamp, appendedAt) } = segment;
  return { ...segment, firstAppendedAt, maxRecordTime };
}

function readList<List extends Chunk>(view: ReplicaView, id: string, kind: ListKind): Promise<List> {
  const key = manifestKey(view.head.id, view.replica, id);
  return readCached(view, { key, offset: view.head.logStart, parse: (bytes) => parseList<List>(bytes, id, kind) });
}

async function putList(view: ReplicaView, list: Chunk): Promise<void> {
  const key = manifestKey(view.head.id, view.replica, list.id);
  const bytes = encodeDocument("manifest", list, formatOf(list));
  await putObject(view, key, bytes);
  cacheObject(view, key, list, bytes.length);
}
