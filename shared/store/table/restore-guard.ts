import { LogError } from "../../errors.ts";
import type { Context } from "../../ports/context.ts";
import { newRestoreGuard, type RestoreGuard } from "../../protocol/restore-guard.ts";
import { readState, reviseState } from "./revised.ts";

const restoreGuardKey = { pk: "cluster", sk: "fence" };

export const readRestoreGuard = (ctx: Context): Promise<RestoreGuard | undefined> =>
  readState<RestoreGuard>(ctx, "restore guard", restoreGuardKey);

export async function reviseRestoreGuard(
  ctx: Context,
  revise: (fence: RestoreGuard) => RestoreGuard | undefined,
): Promise<RestoreGuard> {
  const first = newRestoreGuard(ctx.clock.now());
  return (
    (await reviseState<RestoreGuard>(ctx, "restore guard", restoreGuardKey, (fence) => revise(fence ?? first))) ?? first
  );
}

/** What was acknowledged now could contradict what the buckets hold, and what was read could be taken for a cut. */
export async function refuseIfFrozen(ctx: Context): Promise<void> {
  const at = ctx.clock.now();
  const thawedAt = ctx.caches.fence.seenThawedAt;
  if (thawedAt !== undefined && at >= thawedAt && at - thawedAt < ctx.tuning.topicCacheMs) return;
  const frozen = (await readRestoreGuard(ctx))?.frozen;
  if (frozen) throw new LogError("STORAGE_ERROR", `the log is frozen because ${frozen}; run "cairnlog recover"`);
  ctx.caches.fence.seenThawedAt = at;
}
