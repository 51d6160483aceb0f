import { LogError } from "../../errors.ts";
import type { Context } from "../../ports/context.ts";
import { newRestoreGuard, type RestoreGuard } from "../../protocol/restore-guard.ts";
import { decodeRestoreGuard, encodeRestoreGuard, type StoredRestoreGuard } from "../stored-names.ts";
import { readState, reviseState } from "./revised.ts";

const restoreGuardKey = { pk: "cluster", sk: "fence" };

export async function readRestoreGuard(ctx: Context): Promise<RestoreGuard | undefined> {
  const stored = await readState<StoredRestoreGuard>(ctx, "restore guard", restoreGuardKey);
  return stored && decodeRestoreGuard(stored);
}

export async function reviseRestoreGuard(
  ctx: Context,
  revise: (guard: RestoreGuard) => RestoreGuard | undefined,
): Promise<RestoreGuard> {
  const first = newRestoreGuard(ctx.clock.now());
  const decode = (stored?: StoredRestoreGuard) => (stored ? decodeRestoreGuard(stored) : first);
  const result = await reviseState<StoredRestoreGuard>(ctx, "restore guard", restoreGuardKey, (stored) => {
    const revised = revise(decode(stored));
    return revised && encodeRestoreGuard(revised);
  });
  return decode(result);
}

/**
 * With a restored table, a new write could contradict the buckets, and a reader could think that the log was truncated.
 */
export async function refuseIfFrozen(ctx: Context): Promise<void> {
  const at = ctx.clock.now();
  const thawedAt = ctx.caches.restoreGuard.seenThawedAt;
  if (thawedAt !== undefined && at >= thawedAt && at - thawedAt < ctx.tuning.topicCacheMs) return;
  const frozen = (await readRestoreGuard(ctx))?.frozen;
  if (frozen) throw new LogError("STORAGE_ERROR", `the log is frozen because ${frozen}; run "cairnlog recover"`);
  ctx.caches.restoreGuard.seenThawedAt = at;
}
