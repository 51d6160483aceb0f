import type { Context } from "../../ports/context.ts";
import type { Condition } from "../../ports/table.ts";
import { equals, type Key, not } from "../../ports/table.ts";
import { epochEnd } from "../../protocol/epoch-history.ts";
import type { PartitionEvent } from "../../protocol/events.ts";
import type { EpochStart, Head, PartitionId } from "../../protocol/head.ts";
import { retrying } from "../../retry.ts";
import { attempt, StoreError } from "../../store-error.ts";
import type { Deadline } from "../../waiting.ts";
import { formats, openItem } from "../format.ts";
import { deleteWhere, type Paging, queryAll, queryPage, sortable } from "./paging.ts";

/** A partition's pages, pruned epochs and events share a key, apart from the head's and its write limit. */
export type HistoryKind = "page" | "epoch" | "event";

export const historyPk = (id: PartitionId): string => `history#${id.topicId}#${id.partition}`;

export function historyKey(id: PartitionId, kind: HistoryKind, ...parts: string[]): Key {
  return { pk: historyPk(id), sk: [kind, ...parts].join("#") };
}

/** The bounds of a query for one kind, or for those of it that begin with `parts`. */
export function historyRange(id: PartitionId, kind: HistoryKind, ...parts: string[]) {
  const { pk, sk } = historyKey(id, kind, ...parts);
  return { pk, from: `${sk}#`, to: `${sk}#~` };
}

// Epochs that the head has pruned stay on record here, so that a reader who returns late still learns of a truncation.

export async function recordEpoch(ctx: Context, id: PartitionId, start: EpochStart): Promise<void> {
  await ctx.table.put({ ...historyKey(id, "epoch", sortable(start.epoch)), f: formats.epoch, ...start });
}

/** The offset up to which the log is still what it was in `epoch`: the lowest at which any later epoch began. */
export async function endOfEpoch(ctx: Context, head: Head, epoch: number): Promise<number> {
  let end = epochEnd(head, epoch);
  if (epoch >= (head.epochs[0]?.epoch ?? 0)) return end;
  const from = historyKey(head.id, "epoch", sortable(epoch + 1)).sk;
  for await (const item of queryAll(ctx.table, { ...historyRange(head.id, "epoch"), from })) {
    end = Math.min(end, openItem<EpochStart>("epoch", item).startOffset);
  }
  return end;
}

/** Of the epochs that began at or below the log's start, only the newest is still needed. */
export async function collectEpochs(ctx: Context, head: Head, deadline: Deadline): Promise<boolean> {
  const range = historyRange(head.id, "epoch");
  for await (const item of queryAll(ctx.table, { ...range, descending: true })) {
    const newest = openItem<EpochStart>("epoch", item);
    if (newest.startOffset > head.logStart) continue;
    return deleteWhere(ctx.table, { ...range, to: item.sk }, deadline, (older) => older.sk !== item.sk);
  }
  return true;
}

const keptSeconds = 14 * 24 * 60 * 60;

/** Best effort: an event explains a change that has happened, and must not fail it. */
export async function recordEvents(ctx: Context, head: Head, events: readonly PartitionEvent[]): Promise<void> {
  await Promise.all(
    events.map(async (event, index) => {
      const { type, reason } = event;
      if (type !== "damage") logEvent(ctx, "info", head, event);
      // Damage that cannot be repaired is found again at every maintenance run, and is logged only when there is
      // something new to say.
      const isNews = type === "damage" ? not(equals("reason", reason)) : undefined;
      const written = await attempt(putEvent(ctx, head, event, index, isNews));
      if (isNews && (written instanceof StoreError || written.applied)) logEvent(ctx, "error", head, event);
    }),
  );
}

/** For a change that must not happen untold, and so waits for this. `index` tells events of one version apart. */
export async function requireEvent(ctx: Context, head: Head, event: PartitionEvent, index = 0): Promise<void> {
  logEvent(ctx, "warn", head, event);
  await putEvent(ctx, head, event, index);
}

function logEvent(ctx: Context, level: "info" | "warn" | "error", { id }: Head, event: PartitionEvent): void {
  const { type, broker, leaderEpoch, reason } = event;
  ctx.telemetry.log(level, type, { topic: id.topic, partition: id.partition, broker, leaderEpoch, reason });
}

function putEvent(ctx: Context, head: Head, event: PartitionEvent, index: number, condition?: Condition) {
  // Ordered by the head's version, since clocks disagree. Repeats of one event at one version are kept once.
  const key = historyKey(head.id, "event", sortable(head.version), `${index}${event.type}${event.broker}`);
  const item = { ...key, f: formats.event, ttl: Math.ceil(event.time / 1000) + keptSeconds, ...event };
  return retrying(ctx, () => ctx.table.put(item, condition));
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
