import { mebibyte } from "./limits.ts";

const second = 1_000;
const minute = 60 * second;
const hour = 60 * minute;

/** Sizes and pacing. The simulator shrinks them, so that a short run meets what takes production days. */
export const defaultTuning = {
  /** The append that brings the tail to this many entries spills it. */
  spillAtEntries: 16,
  /**
   * So does one that brings its claims to this many bytes, since every later write would pay for them again. At about
   * one write unit, that costs as much as the spill does.
   */
  spillAtClaimBytes: 1024,
  /** Keeps the head within three write units. */
  tailEntriesMax: 24,
  /** Half of this when a pack has to pass through a follower function. */
  packBytesMax: 8 * mebibyte,
  /** How long a token is remembered. It must outlast any function. */
  idempotenceWindowMs: 24 * hour,
  /** A partition remembers this many idempotent producers, and forgets the least recent beyond that. */
  producersMax: 10_000,
  /** How stale a topic's config may be. A change waits this long before it answers. */
  topicCacheMs: second,
  /** How old a remembered head may be for a produce to start uploading by it; 0 always reads first. */
  headCacheMs: 5 * minute,
  /** A small upload that takes longer than this is sent a second time. Above S3's p99, so it rarely costs anything. */
  hedgeAfterMs: 250,
  /** How long an expand or a preferred election may hold up appends while the replica copies the rest. */
  joinPauseMs: 500,
  /** The rest after such a try has missed. */
  joinBackoffMs: 2 * second,
  /** With a sweep a minute, this seals a committed record within 15 minutes of its stream event. */
  sealAfterMs: 10 * minute,
  /** A busy partition is sealed sooner: when this many bytes are waiting. */
  sealAfterBytes: 32 * mebibyte,
  /** Or this many entries, which a reader of a backlog gets through in under a second. */
  sealAfterEntries: 1_024,
  /** What one function run can hold in memory, beside the segments it is built from. */
  segmentBytesMax: 64 * mebibyte,
  /** How many small segments it takes to merge. */
  mergeFanIn: 8,
  /** Older segments are listed in chunks of this many, which keeps a manifest small. */
  manifestChunkSegments: 256,
  /** The keys that one compaction pass remembers, at about 50 bytes each. */
  compactionKeysMax: 1_000_000,
  /** How long an upload has to enter the log before it counts as abandoned. No function lives longer. */
  collectAfterMs: 15 * minute,
  /** A pack that a replica still needs this long after that is emptied into objects of the replica's own. */
  emptyPacksAfterMs: 6 * hour,
  /** How long a release that knows a newer format must have been running before it writes that format. */
  upgradeAfterMs: hour,
  /** How often a partition with nothing to do is maintained and scrubbed. */
  scrubEveryMs: 6 * hour,
  /** A partition that is empty, or stays unchanged, is scrubbed less often, by up to this factor. */
  scrubSlowdownMax: 1,
  /** How long the first rebalance of an empty Kafka group waits for more members, as in Kafka. */
  initialRebalanceDelayMs: 3 * second,
  /** The schedule's period. */
  sweepEveryMs: minute,
  /** The counter that shows a restored table is raised by one sweep in this many. */
  countEverySweeps: 1,
  /** How long one sweep may work. */
  sweepBudgetMs: 50 * second,
  /** How long a maintenance run may work when it has a function run to itself. */
  maintenanceBudgetMs: 4 * minute,
};

export type Tuning = Readonly<typeof defaultTuning>;

/** Each pack costs a PUT on every broker, so on S3 at most four start in a second. */
export const s3CommitWindowMs = 250;
