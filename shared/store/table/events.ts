import type { Context } from "../../ports/context.ts";
import { equals, not } from "../../ports/table.ts";
import type { PartitionEvent } from "../../protocol/events.ts";
import type { Head, PartitionId } from "../../protocol/head.ts";
import { attempt, StoreError } from "../../store-error.ts";
import { retrying } from "../../waiting.ts";
import { formats, openItem } from "../format.ts";
import { historyKey, historyRange } from "./history.ts";
import { type Paging, queryPage, sortable } from "./paging.ts";

const keptSeconds = 14 * 24 * 60 * 60;

/** Best effort: an event explains a change that has happened, and must not fail it. */
export async function recordEvents(ctx: Context, head: Head, events: readonly PartitionEvent[]): Promise<void> {
  const { topic, partition } = head.id;
  await Promise.all(
    events.map(async (event, index) => {
      const { type, broker, leaderEpoch, reason } = event;
      const fields = { topic, partition, broker, leaderEpoch, reason };
      if (type !== "damage") ctx.telemetry.log("info", type, fields);
      // Ordered by the head's version, since clocks disagree. Repeats of one event at one version are kept once.
      const key = historyKey(head.id, "event", sortable(head.version), `${index}${type}${broker}`);
      const item = { ...key, f: formats.event, ttl: Math.ceil(event.time / 1000) + keptSeconds, ...event };
      // Damage that cannot be mended is met again at every visit, and is logged only when there is something new to say.
      const isNews = type === "damage" ? not(equals("reason", reason)) : undefined;
      const written = await attempt(retrying(ctx, () => ctx.table.put(item, isNews)));
      if (isNews && (written instanceof StoreError || written.applied)) ctx.telemetry.log("error", type, fields);
    }),
  );
}

/** Newest first. */
export async function listEvents(ctx: Context, id: PartitionId, paging: Paging) {
  const { items, nextCursor } = await queryPage(ctx.table, { ...historyRange(id, "event"), descending: true }, paging);
  const events = items.map((item): PartitionEvent => {
    const { time, type, broker, leaderEpoch, reason } = openItem<PartitionEvent>("event", item);
    return { time, type, broker, leaderEpoch, reason };
  });
  return { events, nextCursor };
}
