import type { Context } from "../../shared/ports/context.ts";
import type { BrokerId } from "../../shared/protocol/head.ts";
import { type Canary, type RestoreGuard, whyBehind } from "../../shared/protocol/restore-guard.ts";
import { putCanary, readCanary } from "../../shared/store/objects/document.ts";
import { type Cluster, readCluster, reviseCluster, statusOf } from "../../shared/store/table/brokers.ts";
import { reviseRestoreGuard } from "../../shared/store/table/restore-guard.ts";
import { attempt, StoreError } from "../../shared/store-error.ts";
import { timedOut } from "../../shared/waiting.ts";
import type { ControllerRun } from "./maintenance-run.ts";

/**
 * Reads and rewrites each broker's canary object, which shows three things: whether the broker works, whether it has
 * been wiped, and whether the table has gone back in time. False if it has, and nothing else may be done.
 */
export async function checkBrokers({ ctx, liveness, deadline }: ControllerRun): Promise<boolean> {
  const cluster = await readCluster(ctx);
  const brokers = [...ctx.brokers.keys()];
  const reading = deadline.share(0.5);
  const found = await Promise.all(brokers.map((broker) => reading.race(attempt(readCanary(ctx, broker)))));
  const canaries = found.filter(answered).filter((canary) => canary !== undefined);
  // If no canary could be read, raising the counter could let a restored table catch up with them unnoticed.
  const mayCount = canaries.length > 0 || found.every(answered);
  const isTurn = Math.floor(ctx.clock.now() / ctx.tuning.sweepEveryMs) % ctx.tuning.countEverySweeps === 0;
  const guard = await reviseRestoreGuard(ctx, (current) => advance(current, canaries, mayCount, isTurn));
  if (guard.frozen) {
    ctx.telemetry.log("error", `The log is frozen because ${guard.frozen}. Run "cairnlog recover".`);
    ctx.telemetry.metric("CollectionFrozen", 1);
    return false;
  }

  await Promise.all(
    brokers.map(async (broker, index) => {
      const canary = found[index];
      const written =
        answered(canary) && (await deadline.race(attempt(writeCanary(ctx, cluster, broker, guard, !canary))));
      // Writing the canary counts as the broker's test write. A separate test is made only if that did not succeed, or
      // the broker is listed as unhealthy.
      if (written !== true || !statusOf(cluster, broker).healthy) await liveness.record(broker);
    }),
  );
  return true;
}

const answered = (found: Canary | undefined | StoreError | typeof timedOut): found is Canary | undefined =>
  found !== timedOut && !(found instanceof StoreError);

function advance(
  guard: RestoreGuard,
  canaries: readonly Canary[],
  mayCount: boolean,
  isTurn: boolean,
): RestoreGuard | undefined {
  if (guard.frozen) return undefined;
  const frozen = canaries.map((canary) => whyBehind(guard, canary)).find((why) => why !== undefined);
  if (frozen) return { ...guard, frozen };
  // A guard that has never counted may not be stored yet, and must be before it is copied to the brokers.
  if (!isTurn && guard.counter > 0) return undefined;
  return { ...guard, counter: guard.counter + Number(mayCount) };
}

async function writeCanary(
  ctx: Context,
  seen: Cluster,
  broker: BrokerId,
  canary: Canary,
  isMissing: boolean,
): Promise<true> {
  const hadCanary = seen.withCanary.includes(broker);
  // Record the wipe first: once the canary is rewritten, nothing shows that it happened.
  if (hadCanary && isMissing) {
    await reviseCluster(ctx, (cluster) => {
      return { ...cluster, passWanted: { wiped: [...new Set([...(cluster.passWanted?.wiped ?? []), broker])] } };
    });
  }
  await putCanary(ctx, broker, canary);
  if (hadCanary) return true;
  await reviseCluster(ctx, (cluster) => ({ ...cluster, withCanary: [...new Set([...cluster.withCanary, broker])] }));
  return true;
}
