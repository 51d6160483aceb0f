import type { OpenTransaction } from "./stability.ts";
import { hasRetention, type TopicConfig } from "./topic.ts";

/** What a manifest knows about one segment. A replica's segments cover its offsets with no hole and no overlap. */
export type Segment = Readonly<{
  /** The folder of this copy. */
  id: string;
  /** The id it was first built under. Segments with one origin hold the same bytes. */
  origin: string;
  baseOffset: number;
  endOffset: number;
  records: number;
  bytes: number;
  indexCrc: number;
  timeIndexCrc: number;
  /** `[epoch, first offset]` pairs. A batch's own CRC does not cover its epoch. */
  epochs: readonly (readonly [number, number])[];
  /** The largest timestamp of its first batch with records, and of all. Both are -1 when it has no records. */
  firstTimestamp: number;
  maxTimestamp: number;
  /** When its oldest record was appended, and its newest. */
  firstAppendedAt: number;
  appendedAt: number;
  /** Its largest timestamp, where one that is missing or in the future counts as its record's append time. */
  maxRecordTime: number;
  /** No record in it has been replaced by one below this offset. */
  cleanedTo: number;
  /** The earliest time at which one of its tombstones may go. */
  deleteHorizon: number | null;
  /** Present if it has abort markers, and so a `.txnindex`. `firstOffset` is how far back those transactions reach. */
  txnIndex?: Readonly<{ crc: number; firstOffset: number }> | undefined;
  /** The transactions that are open at its end, if there are any. */
  open?: readonly OpenTransaction[] | undefined;
}>;

export const hasTransactions = ({ txnIndex, open }: Segment): boolean => txnIndex !== undefined || open !== undefined;

/** The times that a segment's batches do not show. A segment that is built from others inherits them. */
export type SegmentTimes = Pick<Segment, "firstAppendedAt" | "appendedAt" | "maxRecordTime">;

export function combinedTimes(parts: readonly SegmentTimes[]): SegmentTimes {
  return {
    firstAppendedAt: Math.min(...parts.map((part) => part.firstAppendedAt)),
    appendedAt: Math.max(...parts.map((part) => part.appendedAt)),
    maxRecordTime: Math.max(...parts.map((part) => part.maxRecordTime)),
  };
}

/** `spanMsMax` is measured between append times, so that no producer's timestamp can split or join segments. */
export type SegmentLimits = Readonly<{ bytesMax: number; spanMsMax: number }>;

/** Retention deletes whole segments, so no segment may be a large part of what it keeps. */
const segmentsPerRetainedBytes = 4;

export function segmentLimits(config: TopicConfig, segmentBytesMax: number): SegmentLimits {
  const retained = (limit: number) => (hasRetention(config) && limit >= 0 ? limit : Number.POSITIVE_INFINITY);
  const retainedShareBytes = retained(config["retention.bytes"]) / segmentsPerRetainedBytes;
  return {
    bytesMax: Math.min(segmentBytesMax, config["segment.bytes"], retainedShareBytes),
    spanMsMax: Math.min(config["segment.ms"], retained(config["retention.ms"])),
  };
}

export const totalBytes = (items: readonly Readonly<{ bytes: number }>[]): number =>
  items.reduce((sum, item) => sum + item.bytes, 0);

/** How many of `ours`, from the lowest offset up, are the same as `theirs`. */
export function sharedPrefixLength(ours: readonly Segment[], theirs: readonly Segment[]): number {
  const firstToDiffer = ours.findIndex((segment, index) => segment.origin !== theirs[index]?.origin);
  return firstToDiffer < 0 ? ours.length : firstToDiffer;
}

/** `segments` with `replacements` in the place of all that they cover. */
export function replaceSegments(segments: readonly Segment[], replacements: readonly Segment[]): Segment[] {
  const isCovered = (segment: Segment) =>
    replacements.some((by) => by.baseOffset < segment.endOffset && segment.baseOffset < by.endOffset);
  return [...segments.filter((segment) => !isCovered(segment)), ...replacements].sort(
    (a, b) => a.baseOffset - b.baseOffset,
  );
}

/** The first of `items` that together stay within `bytesMax`, but at least one. */
export function firstWithin<T extends Readonly<{ bytes: number }>>(items: readonly T[], bytesMax: number): T[] {
  let bytes = 0;
  return items.filter((item, index) => {
    bytes += item.bytes;
    return index === 0 || bytes <= bytesMax;
  });
}
