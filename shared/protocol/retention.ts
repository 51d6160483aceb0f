import { type Segment, totalBytes } from "./segment.ts";
import { hasRetention, type TopicConfig } from "./topic.ts";

/** Kafka checks retention every five minutes, which gives readers a chance at records with old timestamps. */
const backdatedGraceMs = 5 * 60_000;

/** When a segment has outlived `retention.ms`. With `grace`, a backdated one is first readable for a while. */
export function expiryOf(segment: Segment, config: TopicConfig, grace: boolean): number {
  const retentionMs = config["retention.ms"];
  if (!hasRetention(config) || retentionMs < 0) return Number.POSITIVE_INFINITY;
  const expiry = segment.maxTimestamp + retentionMs + 1;
  return grace ? Math.max(expiry, segment.appendedAt + Math.min(retentionMs, backdatedGraceMs)) : expiry;
}

/** The offset below which retention deletes: whole segments, oldest first, stopping at the first survivor. */
export function retainedFrom(
  segments: readonly Segment[],
  config: TopicConfig,
  now: number,
  grace: boolean,
): number | undefined {
  const bytesMin = hasRetention(config) ? config["retention.bytes"] : -1;
  let remainingBytes = totalBytes(segments);
  let from: number | undefined;
  for (const segment of segments) {
    remainingBytes -= segment.bytes;
    const isSurplus = bytesMin >= 0 && remainingBytes >= bytesMin;
    if (!isSurplus && expiryOf(segment, config, grace) > now) break;
    from = segment.endOffset;
  }
  return from;
}
