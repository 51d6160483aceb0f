import { LogError } from "../errors.ts";
import { CorruptData } from "../kafka/record.ts";
import type { Context } from "../ports/context.ts";
import { type Fence, type Mark, newFence } from "../protocol/fence.ts";
import type { BrokerId } from "../protocol/head.ts";
import { objectsOf } from "./brokers.ts";
import { decodeDocument, encodeDocument } from "./document.ts";
import { canaryKey } from "./object-keys.ts";
import { readState, reviseState } from "./revised.ts";

const fenceKey = { pk: "cluster", sk: "fence" };

export const readFence = (ctx: Context): Promise<Fence | undefined> => readState<Fence>(ctx, "restore guard", fenceKey);

export async function reviseFence(ctx: Context, revise: (fence: Fence) => Fence | undefined): Promise<Fence> {
  const first = newFence(ctx.clock.now());
  return (await reviseState<Fence>(ctx, "restore guard", fenceKey, (fence) => revise(fence ?? first))) ?? first;
}

/** What was acknowledged now could contradict what the buckets hold, and what was read could be taken for a cut. */
export async function refuseIfFrozen(ctx: Context): Promise<void> {
  const at = ctx.clock.now();
  const thawedAt = ctx.caches.fence.seenThawedAt;
  if (thawedAt !== undefined && at >= thawedAt && at - thawedAt < ctx.tuning.topicCacheMs) return;
  const frozen = (await readFence(ctx))?.frozen;
  if (frozen) throw new LogError("STORAGE_ERROR", `the log is frozen because ${frozen}; run "cairnlog recover"`);
  ctx.caches.fence.seenThawedAt = at;
}

/** Undefined when the broker's canary object is missing or corrupt. */
export async function readMark(ctx: Context, broker: BrokerId): Promise<Mark | undefined> {
  const bytes = await objectsOf(ctx, broker).get(canaryKey);
  try {
    return bytes && decodeDocument<Mark>("canary", bytes);
  } catch (error) {
    if (error instanceof CorruptData) return undefined;
    throw error;
  }
}

export function putMark(ctx: Context, broker: BrokerId, { born, tick }: Mark): Promise<void> {
  return objectsOf(ctx, broker).put(canaryKey, encodeDocument("canary", { born, tick }));
}
