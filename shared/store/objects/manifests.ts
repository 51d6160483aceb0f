import { mapLimited } from "../../concurrency.ts";
import { crc32c } from "../../kafka/crc32c.ts";
import { CorruptData } from "../../kafka/record.ts";
import { epochEnd } from "../../protocol/epoch-history.ts";
import { assignedTo, type BrokerId, type EpochStart, type PartitionId } from "../../protocol/head.ts";
import { recordTime } from "../../protocol/retention.ts";
import { hasTransactions, type Segment, totalBytes } from "../../protocol/segment.ts";
import { decodeDocument, encodeDocument } from "./document.ts";
import { cacheKeyOf, uncacheReplaced } from "./manifest-cache.ts";
import { checkShape, type ListKind } from "./manifest-shape.ts";
import { newObjectId } from "./object-keys.ts";
import { cacheObject, putObject, type ReplicaView, readCached, Unreadable } from "./replica-objects.ts";

export type Span = Pick<Segment, "id" | "baseOffset" | "endOffset" | "maxTimestamp">;

/** What maintenance needs to know of a chunk that it does not read. `cleanedTo` is the highest of its segments'. */
type Totals = Readonly<{ bytes: number; cleanedTo: number; origins: number }>;

/** Stands for a run of older segments, which are listed in an object of their own. Release 0.1.0 stores no totals. */
export type ChunkSummary = Span & Readonly<{ totals?: Totals }>;

type SkippedChunk = Required<ChunkSummary>;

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
export type Catalog = Readonly<{
  manifest?: Manifest;
  chunks: readonly Chunk[];
  segments: readonly Segment[];
  /** Neighbouring chunks that were not read, and so leave one hole in `segments`. */
  skipped: readonly SkippedChunk[];
}>;

export const emptyCatalog: Catalog = { chunks: [], segments: [], skipped: [] };

const chunksAtOnce = 16;

/** Undefined only when the head names none. */
export async function requireManifest(view: ReplicaView): Promise<Manifest | undefined> {
  const { manifest } = view.replica;
  return manifest === null ? undefined : readList<Manifest>(view, manifest, "manifest");
}

/** Undefined when there is none, or when it is lost but the log's start has passed all that it listed. */
export function readManifest(view: ReplicaView): Promise<Manifest | undefined> {
  return requireManifest(view).catch((error: unknown) => {
    if (error instanceof Unreadable && view.replica.sealedEnd <= view.head.logStart) return undefined;
    throw error;
  });
}

/** Has every segment from the offset `from` on, and always the oldest and the newest. */
export async function readCatalog(view: ReplicaView, from = 0): Promise<Catalog> {
  const manifest = await readManifest(view);
  if (!manifest) return emptyCatalog;
  // An unclean election may have truncated the offsets that a segment was cleaned against, and new records use them
  // again.
  const cutAt = epochEnd(view.head, manifest.leaderEpoch);
  const live = manifest.chunks.filter((chunk) => chunk.endOffset > view.head.logStart);
  const skipped: SkippedChunk[] = [];
  for (const { totals, ...span } of live.slice(1, -1)) {
    if (span.endOffset > from || !totals || totals.cleanedTo > cutAt) break;
    skipped.push({ ...span, totals });
  }
  const chunks = await readChunks(view, live.toSpliced(1, skipped.length));
  const segments = [...chunks, manifest]
    .flatMap((list) => list.segments)
    .filter((segment) => segment.endOffset > view.head.logStart)
    .map((segment) => (segment.cleanedTo > cutAt ? { ...segment, cleanedTo: cutAt } : segment));
  return { manifest, chunks, segments, skipped };
}

/** The oldest segments and the newest, which is the same work however long the log is. */
export const readCatalogEnds = (view: ReplicaView): Promise<Catalog> => readCatalog(view, Number.POSITIVE_INFINITY);

/** The segments on each side of the catalog's hole. If it has none, each side is all of them. */
export function endsOf({ segments, skipped: [hole] }: Catalog) {
  return {
    oldest: segments.filter(({ baseOffset }) => !hole || baseOffset < hole.baseOffset),
    newest: segments.filter(({ baseOffset }) => !hole || baseOffset > hole.baseOffset),
  };
}

export const bytesIn = ({ segments, skipped }: Catalog): number =>
  totalBytes(segments) + totalBytes(skipped.map(({ totals }) => totals));

/** Sums up which segments these are. It does not depend on how they are split into chunks. */
export const digestOfOrigins = (segments: readonly Segment[], skipped: readonly SkippedChunk[] = []): number =>
  [...segments.map(({ origin }) => crc32c(Buffer.from(origin))), ...skipped.map(({ totals }) => totals.origins)].reduce(
    (digest, part) => (digest ^ part) >>> 0,
    0,
  );

export const readChunks = (view: ReplicaView, summaries: readonly Span[]): Promise<Chunk[]> =>
  mapLimited(summaries, chunksAtOnce, ({ id }) => readList<Chunk>(view, id, "chunk"));

/** The segments that `matches` accepts, from the first chunk that has any. It is also asked about whole chunks. */
export async function findSegments(view: ReplicaView, matches: (span: Span) => boolean): Promise<Segment[]> {
  const manifest = await readManifest(view);
  for (const summary of manifest?.chunks.filter(matches) ?? []) {
    const found = (await readList<Chunk>(view, summary.id, "chunk")).segments.filter(matches);
    if (found.length > 0) return found;
  }
  return manifest?.segments.filter(matches) ?? [];
}

/** Stores a manifest of `segments` and the chunks that `previous` skipped. It reuses chunks that have not changed. */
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
    chunks: [...chunks.map(summarise), ...previous.skipped].sort((a, b) => a.baseOffset - b.baseOffset),
    segments: newest,
    producers,
  };
  const reused = new Set(previous.chunks);
  const newChunks = chunks.filter((chunk) => !reused.has(chunk));
  // The manifest goes last, so that whoever finds it in the bucket also finds all that it names.
  await mapLimited(newChunks, chunksAtOnce, (chunk) => putList(view, chunk, "chunk"));
  await putList(view, manifest, "manifest");
  return { manifest, newChunks };
}

function intoChunks({ ctx, head }: ReplicaView, previous: Catalog, segments: readonly Segment[]) {
  const size = ctx.tuning.manifestChunkSegments;
  const reusable = new Map(previous.chunks.map((chunk) => [chunk.segments[0], chunk]));
  const chunks: Chunk[] = [];
  const loose: Segment[] = [];
  const close = (count: number) => chunks.push({ id: newObjectId(ctx, head), segments: loose.splice(0, count) });
  const hole = { from: previous.skipped[0]?.baseOffset ?? -1, to: previous.skipped.at(-1)?.endOffset ?? -1 };
  if (segments.some(({ baseOffset, endOffset }) => baseOffset < hole.to && hole.from < endOffset))
    throw new Error(`a new segment overlaps the chunks from offset ${hole.from}, which were not read`);
  for (let index = 0; index < segments.length; ) {
    if (loose.at(-1)?.endOffset === hole.from) close(loose.length);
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
    totals: {
      bytes: totalBytes(segments),
      cleanedTo: Math.max(...segments.map((segment) => segment.cleanedTo)),
      origins: digestOfOrigins(segments),
    },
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
  const parse = (bytes: Uint8Array) => {
    const list = parseList<List>(bytes, id, kind);
    uncacheReplaced(view, list);
    return list;
  };
  return readCached(view, { ...cacheKeyOf(view, id, kind), offset: view.head.logStart, parse });
}

async function putList(view: ReplicaView, list: Chunk, kind: ListKind): Promise<void> {
  const at = cacheKeyOf(view, list.id, kind);
  const bytes = encodeDocument("manifest", list, formatOf(list));
  await putObject(view, at.key, bytes);
  uncacheReplaced(view, list);
  cacheObject(view, at, list, bytes.length);
}
