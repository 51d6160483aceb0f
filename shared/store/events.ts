import type { Context } from "../ports/context.ts";
import { attempt } from "../ports/store-error.ts";
import type { PartitionEvent } from "../protocol/events.ts";
import type { Head, PartitionId } from "../protocol/head.ts";
import { retrying } from "../waiting.ts";
import { formatVersion, openItem } from "./format.ts";
import { historyKey, historyRange } from "./history.ts";
import { type Paging, queryPage, sortable } from "./paging.ts";

const keptSeconds = 14 * 24 * 60 * 60;

/** Best effort: an event explains a change that has happened, and must not fail it. */
export async function recordEvents(ctx: Context, head: Head, events: readonly PartitionEvent[]): Promise<void> {
  const { topic, partition } = head.id;
  await Promise.all(
    events.map((event, index) => {
      const { type, broker, leaderEpoch, reason } = event;
      ctx.telemetry.log(type === "damage" ? "error" : "info", type, { topic, partition, broker, leaderEpoch, reason });
      // Ordered by the head's version, since clocks disagree. Repeats of one event at one version are kept once.
      const key = historyKey(head.id, "event", sortable(head.version), `${index}${type}${broker}`);
      const item = { ...key, f: formatVersion, ttl: Math.ceil(event.time / 1000) + keptSeconds, ...event };
      return attempt(retrying(ctx, () => ctx.table.put(item)));
    }),
  );
}

/** Newest first. */
export async function listEvents(ctx: Context, id: PartitionId, paging: Paging) {
  const { items, nextCursor } = await queryPage(ctx.table, { ...historyRange(id, "event"), descending: true }, paging);
  const events = items.map((item): PartitionEvent => {
    const { time, type, broker, leaderEpoch, reason } = openItem<PartitionEvent>(item);
    return { time, type, broker, leaderEpoch, reason };
  });
  return { events, nextCursor };
}
