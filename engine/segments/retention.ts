import { describeDeletion, retainedFrom } from "../../shared/protocol/retention.ts";
import type { Segment } from "../../shared/protocol/segment.ts";
import type { TopicConfig } from "../../shared/protocol/topic.ts";
import { trim } from "../../shared/protocol/transitions.ts";
import type { ReplicaView } from "../../shared/store/objects/replica-objects.ts";
import { recordEvents } from "../../shared/store/table/events.ts";
import { transition } from "../../shared/store/table/heads.ts";

/** Moves the log's start past the segments that retention no longer keeps. False if there are none. */
export async function applyRetention(
  { ctx, head }: ReplicaView,
  segments: readonly Segment[],
  config: TopicConfig,
  grace: boolean,
): Promise<boolean> {
  const time = ctx.clock.now();
  const keepFrom = retainedFrom(segments, config, time, grace);
  if (keepFrom === undefined) return false;
  const { head: after } = await transition(ctx, head, trim(head.leaderEpoch, keepFrom, keepFrom));
  // The head is asked, because a write whose answer was lost is reported as not applied.
  if (after.logStart >= keepFrom) {
    const deleted = segments.filter((segment) => segment.endOffset <= keepFrom);
    const reason = describeDeletion(deleted, config, time);
    await recordEvents(ctx, after, [{ time, type: "retention", broker: null, leaderEpoch: after.leaderEpoch, reason }]);
  }
  return true;
}
