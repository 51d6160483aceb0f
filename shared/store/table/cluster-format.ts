import { LogError } from "../../errors.ts";
import type { Context } from "../../ports/context.ts";
import { readRestoreGuard } from "./restore-guard.ts";
import { readState, reviseState } from "./revised.ts";
import { listTopics } from "./topics.ts";

/**
 * The newest format that may be written. During a redeploy the last release's functions are still running, and
 * CloudFormation may roll back to them, so new code at first writes only what they can read.
 */
type ClusterFormat = Readonly<{
  allowed: number;
  /** The first and the latest of an unbroken run of sweeps by a release that knows a newer format. */
  sweeps: Readonly<{ first: number; latest: number }> | null;
}>;

export const newestFormat = 2;

const key = { pk: "cluster", sk: "format" };
const upgraded: ClusterFormat = { allowed: newestFormat, sweeps: null };
/** A longer gap than this many sweeps may have been a rollback. */
const missedSweepsMax = 5;

export async function allowedFormat(ctx: Context): Promise<number> {
  const { cluster } = ctx.caches;
  const now = ctx.clock.now();
  // It never goes down, so only a lower answer can go stale.
  if (
    cluster.format &&
    (cluster.format.value >= newestFormat || Math.abs(now - cluster.format.at) < ctx.tuning.topicCacheMs)
  ) {
    return cluster.format.value;
  }
  const value = (await readState<ClusterFormat>(ctx, "cluster format", key))?.allowed ?? 1;
  cluster.format = { value, at: now };
  return value;
}

/** After this there is no going back to a release that knows only format 1. */
export async function upgradeFormat(ctx: Context): Promise<void> {
  await revise(ctx, () => upgraded);
}

/** A log that no release has swept, and that has no topic, has no older function to wait for. */
export async function upgradeIfNew(ctx: Context): Promise<void> {
  if ((await allowedFormat(ctx)) >= newestFormat || (await readRestoreGuard(ctx))) return;
  const { topics, nextCursor } = await listTopics(ctx, { limit: 1 });
  if (topics.length === 0 && nextCursor === undefined) await upgradeFormat(ctx);
}

/** For each sweep: upgrades once this release has been running for `upgradeAfterMs`. */
export async function upgradeIfSettled(ctx: Context): Promise<void> {
  await upgradeIfNew(ctx);
  if ((await allowedFormat(ctx)) >= newestFormat) return;
  const { sweepEveryMs, upgradeAfterMs } = ctx.tuning;
  const now = ctx.clock.now();
  await revise(ctx, ({ allowed, sweeps }) => {
    const first = sweeps && now - sweeps.latest <= missedSweepsMax * sweepEveryMs ? sweeps.first : now;
    return now - first >= upgradeAfterMs ? upgraded : { allowed, sweeps: { first, latest: now } };
  });
}

async function revise(ctx: Context, change: (format: ClusterFormat) => ClusterFormat): Promise<void> {
  const written = await reviseState<ClusterFormat>(
    ctx,
    "cluster format",
    key,
    (format = { allowed: 1, sweeps: null }) => (format.allowed >= newestFormat ? undefined : change(format)),
  );
  ctx.caches.cluster.format = written && { value: written.allowed, at: ctx.clock.now() };
}

export function needsFormat2(what: string): LogError {
  const when = 'an hour after a deploy, or at once after "cairnlog upgrade"';
  return new LogError("STORAGE_ERROR", `${what} needs format 2, which this log allows ${when}`);
}
