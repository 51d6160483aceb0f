import type { Context } from "../../shared/ports/context.ts";
import type { Head, Replica } from "../../shared/protocol/head.ts";
import { findSegments } from "../../shared/store/objects/manifests.ts";
import { Unreadable } from "../../shared/store/objects/replica-objects.ts";
import { readEntries, readEntryAt, StaleHead } from "../../shared/store/table/pages.ts";
import { StoreError } from "../../shared/store-error.ts";
import { timedOut, within } from "../../shared/waiting.ts";
import { sourcesOf } from "./read-replica.ts";

/** Operators ask for lag mostly when a partition is unhealthy, so a slow store must not delay the answer. */
const manifestWaitMs = 1_000;

/** The age of the first record that the replica lacks. */
export async function lagMsOf(ctx: Context, head: Head, replica: Replica): Promise<number> {
  if (replica.end >= head.logEnd) return 0;
  const entry = await readEntryAt(ctx, head, replica.end).catch(unknownIfGone);
  const time = entry?.time ?? (await timeBySegment(ctx, head, replica));
  return Math.max(0, ctx.clock.now() - time);
}

export async function isFewEntriesBehind(ctx: Context, head: Head, replica: Replica, few: number): Promise<boolean> {
  const lacking = await readEntries(ctx, head, replica.end, head.logEnd, few + 1).catch(unknownIfGone);
  return lacking !== undefined && lacking.length <= few;
}

/** A new or reset replica may lack records whose pages are gone. The answer is then a lower bound. */
async function timeBySegment(ctx: Context, head: Head, replica: Replica): Promise<number> {
  const source = sourcesOf(head, replica, replica.end).find((other) => other.sealedEnd > replica.end);
  const lookUp = source && findSegments({ ctx, head, replica: source }, (span) => span.endOffset > replica.end);
  const segments = lookUp && (await within(ctx.clock, manifestWaitMs, lookUp.catch(unknownIfGone)));
  const appendedAt = segments === timedOut ? undefined : segments?.[0]?.appendedAt;
  return appendedAt ?? head.epochs.at(-1)?.time ?? ctx.clock.now();
}

function unknownIfGone(error: unknown): undefined {
  if (error instanceof StaleHead || error instanceof Unreadable || error instanceof StoreError) return undefined;
  throw error;
}
