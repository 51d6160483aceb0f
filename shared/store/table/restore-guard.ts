import { LogError } from "../../errors.ts";
import type { Context } from "../../ports/context.ts";
import { type Fence, newFence } from "../../protocol/restore-guard.ts";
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
