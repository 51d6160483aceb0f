import { type Segment, sharedPrefixLength, totalBytes } from "./segment.ts";
import { oldestOf } from "./stability.ts";
import type { TopicConfig } from "./topic.ts";

/** After this long a pass is due, however little of the log is dirty. */
const uncleanedMsMax = 24 * 60 * 60_000;

/** One pass learns the keys in `[from, to)`, and removes the records that they replace. */
export type CleaningPass = Readonly<{ from: number; to: number }>;

/** The next pass, with the time at which it is worth its cost of reading the whole log. */
export function nextPass(
  sealed: readonly Segment[],
  config: TopicConfig,
  now: number,
): (CleaningPass & Readonly<{ dueAt: number }>) | undefined {
  // A transaction that is open in the sealed log may have been aborted in the tail, and is in no index yet.
  const stableEnd = oldestOf(sealed.at(-1)?.open ?? [])?.firstOffset ?? Number.POSITIVE_INFINITY;
  const segments = sealed.filter(({ endOffset }) => endOffset <= stableEnd);
  const from = segments.reduce((least, segment) => Math.min(least, segment.cleanedTo), Number.POSITIVE_INFINITY);
  // A segment that was mirrored from an earlier leader may have been cleaned against more than is sealed here yet.
  const interruptedAt = Math.min(segments[0]?.cleanedTo ?? from, segments.at(-1)?.endOffset ?? from);
  if (interruptedAt > from) return { from, to: interruptedAt, dueAt: now };

  const uncleaned = segments.filter((segment) => segment.endOffset > from);
  const firstTooYoung = uncleaned.findIndex((segment) => cleanableAt(segment, config) > now);
  const cleanable = firstTooYoung < 0 ? uncleaned : uncleaned.slice(0, firstTooYoung);
  const [first, last] = [cleanable[0], cleanable.at(-1)];
  if (!first || !last) return undefined;
  const isHalfUncleaned = totalBytes(cleanable) >= totalBytes(segments) - totalBytes(uncleaned);
  const waitMs = Math.min(config["segment.ms"], uncleanedMsMax);
  return { from, to: last.endOffset, dueAt: isHalfUncleaned ? now : first.appendedAt + waitMs };
}

export function cleanableAt(segment: Segment, config: TopicConfig): number {
  const lagMs = config["min.compaction.lag.ms"];
  return lagMs > 0 ? segment.appendedAt + lagMs : 0;
}

/**
 * The leader's segments whose expired tombstones may go. Every other replica must already have the same segments up
 * to that point. One that still had the old value could be elected, and the others would then mirror that value in
 * beside a later range that no longer has its tombstone.
 */
export function purgeable(
  leaders: readonly Segment[],
  others: readonly (readonly Segment[])[],
  now: number,
): Segment[] {
  const mirrored = Math.min(leaders.length, ...others.map((theirs) => sharedPrefixLength(leaders, theirs)));
  let cleanedTo = Number.POSITIVE_INFINITY;
  return leaders.slice(0, mirrored).filter((segment) => {
    cleanedTo = Math.min(cleanedTo, segment.cleanedTo);
    return cleanedTo >= segment.endOffset && segment.deleteHorizon !== null && segment.deleteHorizon < now;
  });
}
