import type { Context } from "../../shared/ports/context.ts";
import { cleanableAt, nextPass } from "../../shared/protocol/cleaning.ts";
import { expiryOf } from "../../shared/protocol/retention.ts";
import { shareOfSeal } from "../../shared/protocol/rolling.ts";
import { hasRetention, isCompacted, type TopicConfig } from "../../shared/protocol/topic.ts";
import type { ReplicaView } from "../../shared/store/objects/replica-objects.ts";
import { readEntries } from "../../shared/store/table/pages.ts";
import { never } from "../../shared/waiting.ts";
import type { MaintenanceRun } from "./maintenance.ts";
import type { Step } from "./maintenance-steps.ts";

/** How long a record may wait to be sealed. Retention and compaction only work on sealed records. */
export function sealDelayMs(ctx: Context, config: TopicConfig): number {
  const retentionMs = hasRetention(config) && config["retention.ms"] >= 0 ? config["retention.ms"] : never;
  return Math.min(ctx.tuning.sealAfterMs, config["segment.ms"], retentionMs);
}

export async function sealDueAt({ ctx, topic }: MaintenanceRun, { head, replica }: ReplicaView): Promise<number> {
  const entries = await readEntries(ctx, head, replica.sealedEnd, head.hw, Math.ceil(ctx.tuning.sealAfterEntries / 2));
  // Half is enough, since the stream counts what has spilled and not what was last sealed.
  if (shareOfSeal(entries, ctx.tuning) >= 0.5) return 0;
  return (entries[0]?.time ?? never) + sealDelayMs(ctx, topic.config);
}

export async function nextDueAt(step: Step): Promise<number> {
  const { ctx, catalog, startedAt } = step;
  const { config } = step.topic;
  const [oldest] = catalog.segments;
  const times = [await sealDueAt(step, step.view), oldest ? expiryOf(oldest, config, true) : never];
  if (isCompacted(config)) {
    const waits = catalog.segments.flatMap((segment) => [
      cleanableAt(segment, config),
      (segment.deleteHorizon ?? never) + 1,
    ]);
    const soonest = waits.reduce((least, time) => (time > startedAt ? Math.min(least, time) : least), never);
    times.push(soonest, nextPass(catalog.segments, config, ctx.clock.now())?.dueAt ?? never);
  }
  return Math.min(...times);
}
