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
  const marks = found.filter(answered).filter((mark) => mark !== undefined);
  // Counting on with no mark to compare could carry a restored table past the evidence.
  const mayCount = marks.length > 0 || found.every(answered);
  const isTurn = Math.floor(ctx.clock.now() / ctx.tuning.sweepEveryMs) % ctx.tuning.countEverySweeps === 0;
  const fence = await reviseRestoreGuard(ctx, (current) => advance(current, marks, mayCount, isTurn));
  if (fence.frozen) {
    ctx.telemetry.log("error", `The log is frozen because ${fence.frozen}. Run "cairnlog recover".`);
    ctx.telemetry.metric("CollectionFrozen", 1);
    return false;
  }

  await Promise.all(
    brokers.map(async (broker, index) => {
      const mark = found[index];
      const written = answered(mark) && (await deadline.race(attempt(writeCanary(ctx, cluster, broker, fence, !mark))));
      // That write serves as the test write, unless it leaves a doubt or the broker's health would change.
      if (written !== true || !statusOf(cluster, broker).healthy) await liveness.record(broker);
    }),
  );
  return true;
}

const answered = (found: Canary | undefined | StoreError | typeof timedOut): found is Canary | undefined =>
  found !== timedOut && !(found instanceof StoreError);

function advance(
  fence: RestoreGuard,
  marks: readonly Canary[],
  mayCount: boolean,
  isTurn: boolean,
): RestoreGuard | undefined {
  if (fence.frozen) return undefined;
  const frozen = marks.map((mark) => whyBehind(fence, mark)).find((why) => why !== undefined);
  if (frozen) return { ...fence, frozen };
  // A fence that has never counted may not be stored yet, and must be before it is copied to the brokers.
  if (!isTurn && fence.tick > 0) return undefined;
  return { ...fence, tick: fence.tick + Number(mayCount) };
}

async function writeCanary(
  ctx: Context,
  seen: Cluster,
  broker: BrokerId,
  mark: Canary,
  isMissing: boolean,
): Promise<true> {
  const wasPlanted = seen.planted.includes(broker);
  // The wipe is on record before its evidence is replaced.
  if (wasPlanted && isMissing) {
    await reviseCluster(ctx, (cluster) => {
      return { ...cluster, reviewWanted: { wiped: [...new Set([...(cluster.reviewWanted?.wiped ?? []), broker])] } };
    });
  }
  await putCanary(ctx, broker, mark);
  if (wasPlanted) return true;
  await reviseCluster(ctx, (cluster) => ({ ...cluster, planted: [...new Set([...cluster.planted, broker])] }));
  return true;
}
