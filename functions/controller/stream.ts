import type { Context } from "../../shared/ports/context.ts";
import type { Item } from "../../shared/ports/table.ts";
import { type Head, replicaOn } from "../../shared/protocol/head.ts";
import { ailmentsOf, isAtRest } from "../../shared/protocol/health.ts";
import { scheduleVisit, visitSoon } from "../../shared/store/agenda.ts";
import { decodeHead } from "../../shared/store/heads.ts";
import { findTopic } from "../../shared/store/topics.ts";
import { Deadline, mapLimited } from "../../shared/waiting.ts";
import { isGone } from "./isolated.ts";
import { Liveness } from "./liveness.ts";
import { sealDelayMs } from "./maintenance.ts";
import { reconcile } from "./reconcile.ts";
import type { VisitRun } from "./visit.ts";

export type HeadChange = Readonly<{ before: Item | undefined; after: Item }>;

/** What a run of changes to one head calls for. */
type Wants = Readonly<{ head: Head; reconcile: boolean; visitNow: boolean; sealLater: boolean }>;

const partitionsAtOnce = 32;

/**
 * Handles a batch from the table's stream. Most changes call for nothing and cost no call. The writes made here come
 * back through the stream, and end there because each brings the head closer to rest.
 */
export async function onHeadChanges(ctx: Context, changes: readonly HeadChange[], budgetMs: number): Promise<void> {
  const byPartition = new Map<string, Wants>();
  for (const { before, after } of changes) {
    if (before)
      byPartition.set(after.pk, wantsOf(ctx, decodeHead(before), decodeHead(after), byPartition.get(after.pk)));
  }
  const run = { ctx, liveness: new Liveness(ctx), deadline: new Deadline(ctx.clock, budgetMs) };
  const failures: unknown[] = [];
  await mapLimited([...byPartition.values()], partitionsAtOnce, (wants) =>
    act(run, wants).catch((error: unknown) => isGone(error) || failures.push(error)),
  );
  if (failures.length > 0) throw failures[0];
}

function wantsOf(ctx: Context, before: Head, after: Head, earlier: Wants | undefined): Wants {
  const spillsPerSeal = ctx.tuning.sealEverySpills;
  const hasSpilledEnough = Math.floor(after.spills / spillsPerSeal) > Math.floor(before.spills / spillsPerSeal);
  // A new leader or member may lack segments, and a removed replica leaves garbage.
  const hasNewShape =
    after.logEnd > 0 &&
    (after.leader !== before.leader ||
      after.isr.some((broker) => !before.isr.includes(broker)) ||
      after.replicas.length < before.replicas.length);
  const hasNewHealth = String(ailmentsOf(before)) !== String(ailmentsOf(after));
  return {
    head: after,
    reconcile: !isAtRest(after) || hasNewHealth || after.leader !== before.leader,
    visitNow: hasSpilledEnough || hasNewShape || (earlier?.visitNow ?? false),
    sealLater: (hasUnsealed(after) && !hasUnsealed(before)) || (earlier?.sealLater ?? false),
  };
}

const hasUnsealed = (head: Head): boolean => (replicaOn(head, head.leader)?.sealedEnd ?? head.hw) < head.hw;

async function act(run: VisitRun, wants: Wants): Promise<void> {
  const { ctx } = run;
  const { id } = wants.head;
  if (wants.sealLater) {
    const topic = await findTopic(ctx, id.topic);
    await scheduleVisit(ctx, id, ctx.clock.now() + (topic ? sealDelayMs(ctx, topic.config) : 0));
  }
  const reconciled = wants.reconcile ? await reconcile({ ...run, hurried: true }, id) : undefined;
  if (wants.visitNow || (reconciled?.unfinished && !isOnlyCopying(wants.head, reconciled.head)))
    await visitSoon(ctx, id);
}

/** Followers that trail appends which keep coming need no visit, since each append brings its own event. */
function isOnlyCopying(seen: Head, now: Head): boolean {
  return now.logEnd > seen.logEnd && now.isr.length === now.replicas.length;
}
