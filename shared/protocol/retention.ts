import { type Segment, totalBytes } from "./segment.ts";
import { hasRetention, type TopicConfig } from "./topic.ts";

/** Kafka checks retention every five minutes, which gives readers a chance at records with old timestamps. */
const backdatedGraceMs = 5 * 60_000;

/** The time that `retention.basis=record` counts from. A timestamp that is missing or in the future is not believed. */
export const recordTime = (timestamp: number, appendedAt: number): number =>
  timestamp < 0 ? appendedAt : Math.min(timestamp, appendedAt);

/** When a segment has outlived `retention.ms`. With `grace`, a backdated one is first readable for a while. */
export function expiryOf(segment: Segment, config: TopicConfig, grace: boolean): number {
  const retentionMs = config["retention.ms"];
  if (!hasRetention(config) || retentionMs < 0) return Number.POSITIVE_INFINITY;
  const countedFrom = config["retention.basis"] === "record" ? segment.maxRecordTime : segment.appendedAt;
  const expiry = countedFrom + retentionMs + 1;
  return grace ? Math.max(expiry, segment.appendedAt + Math.min(retentionMs, backdatedGraceMs)) : expiry;
}

/**
 * The offset below which retention deletes: whole segments, oldest first, stopping at the first survivor.
 * `logBytes` is for a caller that passes only the oldest segments.
 */
export function retainedFrom(
  segments: readonly Segment[],
  config: TopicConfig,
  now: number,
  grace: boolean,
  logBytes = totalBytes(segments),
): number | undefined {
  const bytesMin = hasRetention(config) ? config["retention.bytes"] : -1;
  let remainingBytes = logBytes;
  let from: number | undefined;
  for (const segment of segments) {
    remainingBytes -= segment.bytes;
    const isSurplus = bytesMin >= 0 && remainingBytes >= bytesMin;
    if (!isSurplus && expiryOf(segment, config, grace) > now) break;
    from = segment.endOffset;
  }
  return from;
}

/** Says what retention deleted, and which setting called for it. */
export function describeDeletion(deleted: readonly Segment[], config: TopicConfig, now: number): string {
  const hasExpired = (segment: Segment) => expiryOf(segment, config, false) <= now;
  const causes: string[] = [];
  if (deleted.some(hasExpired)) {
    const basis = config["retention.basis"] === "record" ? "their timestamps" : "when they were appended";
    causes.push(`retention.ms is ${config["retention.ms"]}, counted from ${basis}`);
  }
  if (!deleted.every(hasExpired)) causes.push(`retention.bytes is ${config["retention.bytes"]}`);
  const offsets = `${deleted[0]?.baseOffset} to ${(deleted.at(-1)?.endOffset ?? 0) - 1}`;
  return `deleted offsets ${offsets} (${totalBytes(deleted)} bytes): ${causes.join(", and ")}`;
}
