import { LRUCache } from "lru-cache";
import type { Batch } from "../kafka/record.ts";
import { mebibyte } from "../limits.ts";
import type { Head } from "../protocol/head.ts";
import type { Topic } from "../protocol/topic.ts";

type Seen<T> = Readonly<{ value: T; at: number }>;

type ReadAhead = Readonly<{ bytes: number; batches: Promise<Batch[] | undefined>; cancelExpiry(): void }>;

/** What a warm function remembers. Losing any of it costs time, never correctness. */
export type Caches = Readonly<{
  topics: LRUCache<string, Seen<Topic>>;
  heads: LRUCache<string, Seen<Head>>;
  restoreGuard: { seenThawedAt?: number };
  cluster: { format?: Seen<number> | undefined };
  /** The batches that group commit has just uploaded. Only a long-lived process has this. */
  slices?: LRUCache<string, Uint8Array> | undefined;
  /** Sealed batches that Kafka consumers are about to ask for. */
  readsAhead: Map<string, ReadAhead>;
  /** Parsed manifests, chunks and indexes, which never change, by broker and key. */
  objects: LRUCache<string, Readonly<{ key: string; parsed: object }>>;
}>;

const topicsMax = 2_000;
const sliceOverheadBytes = 256;
const headsMax = 2_000;

/**
 * Counted as stored; parsed, they take about three times as much. A replica's list of 100,000 segments is about 30 MiB.
 * A request reads a part of one. For compaction a follower compares two, and the controller every replica's.
 */
export const objectCacheBytes = { request: 24 * mebibyte, follower: 72 * mebibyte, controller: 128 * mebibyte };

/** For a long-lived process on S3. */
export const sliceCacheBytes = 64 * mebibyte;

export function createCaches(objectBytesMax = objectCacheBytes.request, sliceBytesMax = 0): Caches {
  // Bounded by size rather than by `max`, which would allocate every slot at once.
  return {
    topics: new LRUCache({ maxSize: topicsMax, sizeCalculation: () => 1 }),
    heads: new LRUCache({ maxSize: headsMax, sizeCalculation: () => 1 }),
    restoreGuard: {},
    cluster: {},
    slices:
      sliceBytesMax > 0
        ? new LRUCache({ maxSize: sliceBytesMax, sizeCalculation: (bytes) => bytes.length + sliceOverheadBytes })
        : undefined,
    readsAhead: new Map(),
    objects: new LRUCache({ maxSize: objectBytesMax }),
  };
}

/** A reader that comes back later pays one GET more, so this need not be long. */
export const objectIdleMs = 2 * 60_000;

/**
 * For a gateway or the local server, which run for months. Nothing tells them when a reset, retention or a topic's deletion
 * has made a cached object useless, so each leaves once it goes unread.
 */
export function createServerCaches(sliceBytesMax: number): Caches {
  const expiry = { ttl: objectIdleMs, ttlAutopurge: true, updateAgeOnGet: true };
  return {
    ...createCaches(objectCacheBytes.request, sliceBytesMax),
    objects: new LRUCache({ maxSize: objectCacheBytes.request, ...expiry }),
  };
}
