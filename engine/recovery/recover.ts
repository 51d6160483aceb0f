import { mapLimited } from "../../shared/concurrency.ts";
import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import { eventOfRecovery } from "../../shared/protocol/events.ts";
import type { BrokerId } from "../../shared/protocol/head.ts";
import { retrying } from "../../shared/retry.ts";
import { putCanary } from "../../shared/store/objects/document.ts";
import { reviseCluster } from "../../shared/store/table/brokers.ts";
import { newestFormat, upgradeFormat } from "../../shared/store/table/cluster-format.ts";
import { createHead, readHead, restoreHead } from "../../shared/store/table/heads.ts";
import { requireEvent } from "../../shared/store/table/history.ts";
import { reviseRestoreGuard } from "../../shared/store/table/restore-guard.ts";
import { createSchedule, scheduleMaintenance } from "../../shared/store/table/schedule.ts";
import { writeTopic } from "../../shared/store/table/topics.ts";
import { attempt } from "../../shared/store-error.ts";
import { sleep } from "../../shared/waiting.ts";
import { type PartitionPlan, type Plan, planRecovery, type TopicPlan } from "./plan.ts";

const partitionsAtOnce = 16;

/**
 * Rebuilds the table's topics and heads from the brokers. The log stays frozen until the last write, so a run that is
 * interrupted can simply be repeated. `quietMs` is how long requests that were already under way may still take.
 */
export async function recover(ctx: Context, quietMs: number, lost: readonly BrokerId[] = []): Promise<Plan> {
  await reviseRestoreGuard(ctx, (guard) => ({ ...guard, frozen: guard.frozen ?? "a recovery is under way" }));
  if (quietMs > 0) await sleep(ctx.clock, quietMs);
  const plan = await planRecovery(ctx);
  checkReachable(ctx, plan, lost);
  for (const topic of plan.topics) await restoreTopic(ctx, topic);
  // The item that allowed the newer format may be lost with the table, but what was written in it shows that it did.
  const heads = plan.topics.flatMap(({ partitions }) => partitions.map(({ head }) => head));
  if (heads.some(({ format }) => format >= newestFormat)) await upgradeFormat(ctx);

  // The table's broker status is out of date too, and some brokers may have been wiped.
  await reviseCluster(ctx, (cluster) => ({ ...cluster, pass: null, passWanted: { wiped: [] } }));
  const createdAt = Math.max(ctx.clock.now(), ...plan.canaries.map((canary) => canary.createdAt + 1));
  // An object's id can be a little ahead of this clock.
  const heldUntil = ctx.clock.now() + ctx.tuning.sweepEveryMs;
  const guard = await reviseRestoreGuard(ctx, () => ({
    createdAt,
    counter: 0,
    recovered: true,
    frozen: null,
    heldUntil,
  }));
  await Promise.all([...ctx.brokers.keys()].map((broker) => attempt(putCanary(ctx, broker, guard))));
  return plan;
}

/**
 * An unreachable broker may hold the longest copy. Once a partition takes new records at a lower offset, the rest of
 * that copy cannot be recovered.
 */
export function checkReachable(ctx: Context, { unreachable }: Plan, lost: readonly BrokerId[]): void {
  const missed = unreachable.find(({ broker }) => !lost.includes(broker) || unreachable.length === ctx.brokers.size);
  if (!missed) return;
  const advice = lost.includes(missed.broker)
    ? "nor can any other"
    : `if it is gone for good, pass --without ${missed.broker}`;
  throw new LogError("STORAGE_ERROR", `broker ${missed.broker} cannot be read (${missed.reason}); ${advice}`);
}

/** Lets garbage collection delete the objects from before the last recovery. */
export async function releaseHeld(ctx: Context): Promise<boolean> {
  let wasHolding = false;
  await reviseRestoreGuard(ctx, (guard) => {
    wasHolding ||= guard.heldUntil > 0;
    return guard.heldUntil > 0 ? { ...guard, heldUntil: 0 } : undefined;
  });
  return wasHolding;
}

async function restoreTopic(ctx: Context, { topic, holder, partitions }: TopicPlan): Promise<void> {
  const written = await writeTopic(ctx, topic, holder);
  if (written?.id !== topic.id || written.version !== topic.version) throw changedMeanwhile(`topic ${topic.name}`);
  // After the topic, since a maintenance run that is still under way purges a partition that has none.
  await mapLimited(partitions, partitionsAtOnce, (partition) => retrying(ctx, () => recoverPartition(ctx, partition)));
}

async function recoverPartition(ctx: Context, { head, known }: PartitionPlan): Promise<void> {
  await createSchedule(ctx, head.id, null);
  const tearing = eventOfRecovery(head, ctx.clock.now());
  if (tearing) await requireEvent(ctx, head, tearing);
  if (known) await restoreHead(ctx, known, head);
  else await createHead(ctx, head);
  const { leaderEpoch } = await readHead(ctx, head.id);
  if (leaderEpoch < head.leaderEpoch) throw changedMeanwhile(`partition ${head.id.partition} of ${head.id.topic}`);
  await scheduleMaintenance(ctx, head.id, ctx.clock.now());
}

const changedMeanwhile = (what: string) =>
  new LogError("STORAGE_ERROR", `${what} changed during the recovery; run it again`);
