import { LRUCache } from "lru-cache";
import type { Head } from "../protocol/head.ts";
import type { Topic } from "../protocol/topic.ts";

type Seen<T> = Readonly<{ value: T; at: number }>;

/** What a warm function remembers. Losing any of it costs time, never correctness. */
export type Caches = Readonly<{
  topics: LRUCache<string, Seen<Topic>>;
  heads: LRUCache<string, Seen<Head>>;
  fence: { seenThawedAt?: number };
  /** Parsed manifests, chunks and indexes, which never change, by broker and key. */
  objects: LRUCache<string, object>;
}>;

const topicsMax = 2_000;
const headsMax = 2_000;
/** Counted as stored; parsed, they take about three times as much. */
const objectBytesMax = 24 * 1024 * 1024;

export function createCaches(): Caches {
  // Bounded by size rather than by `max`, which would allocate every slot at once.
  return {
    topics: new LRUCache({ maxSize: topicsMax, sizeCalculation: () => 1 }),
    heads: new LRUCache({ maxSize: headsMax, sizeCalculation: () => 1 }),
    fence: {},
    objects: new LRUCache({ maxSize: objectBytesMax }),
  };
}
