import { mapLimited } from "../../shared/concurrency.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Item } from "../../shared/ports/table.ts";
import { assignedTo, type Head, newHead, replicaOn, sealStep } from "../../shared/protocol/head.ts";
import { healthIssuesOf, isAtRest } from "../../shared/protocol/health.ts";
import { decodeHead, isHeadKey } from "../../shared/store/table/head-item.ts";
import { maintainSoon, scheduleMaintenance } from "../../shared/store/table/schedule.ts";
import { findTopic } from "../../shared/store/table/topics.ts";
import { Deadline } from "../../shared/waiting.ts";
import { Liveness } from "../isr/liveness.ts";
import { reconcile } from "../isr/reconcile.ts";
import { sealDelayMs } from "../segments/maintenance-due.ts";
import { succeeded } from "./isolated.ts";
import type { ControllerRun } from "./maintenance-run.ts";

export type HeadChange = Readonly<{ before: Item | undefined; after: Item }>;

/**
 * What a run of changes to one head calls for. A maintenance run is wanted at once, by the next sweep, or when a seal
 * is due.
 */
type Wants = Readonly<{ head: Head; reconcile: boolean; maintenance: ReadonlySet<"now" | "nextSweep" | "toSeal"> }>;

const partitionsAtOnce = 32;

/**
 * Handles a batch from the table's stream. Most changes call for nothing and cost no call. The writes made here come
 * back as stream events. That loop ends, because each write leaves less to do.
 */
export async function onHeadChanges(ctx: Context, changes: readonly HeadChange[], budgetMs: number): Promise<void> {
  const byPartition = new Map<string, Wants>();
  for (const { before, after } of changes) {
    if (!isHeadKey(after)) continue;
    const head = decodeHead(after);
    // Without the old image, compare with a new head, so that no earlier work is assumed to be done.
    const was = before ? decodeHead(before) : newHead(head.id, assignedTo(head), head.settings, 0);
    byPartition.set(after.pk, wantsOf(ctx, was, head, byPartition.get(after.pk)));
  }
  const run = { ctx, liveness: new Liveness(ctx), deadline: new Deadline(ctx.clock, budgetMs) };
  await mapLimited([...byPartition.values()], partitionsAtOnce, async (wants) => {
    const { id } = wants.head;
    // A maintenance run makes up for the failed work, whereas retrying the batch would hold up every other partition in
    // it.
    if (!(await succeeded(ctx, "handling a change", id, act(run, wants))))
      await scheduleMaintenance(ctx, id, ctx.clock.now());
  });
}

function wantsOf(_ctx: Context, before: Head, after: Head, earlier: Wants | undefined): Wants {
  const maintenance = new Set(earlier?.maintenance);
  const sealsOf = (head: Head) => Math.floor(head.sealProgress / sealStep);
  const hasNewLeader = after.leader !== before.leader;
  const hasNewMember = after.isr.some((broker) => !before.isr.includes(broker));
  if (sealsOf(after) > sealsOf(before)) maintenance.add("now");
  if (after.stability?.isStale && after.leaderEpoch !== before.leaderEpoch) maintenance.add("now");
  // A new leader or member may lack segments, and a replica that has left leaves garbage.
  if (after.logEnd > 0 && (hasNewLeader || hasNewMember || after.replicas.length < before.replicas.length))
    maintenance.add("nextSweep");
  if (hasUnsealed(after) && !hasUnsealed(before)) maintenance.add("toSeal");
  const hasNewHealth = String(healthIssuesOf(before)) !== String(healthIssuesOf(after));
  return {
    head: after,
    reconcile: !isAtRest(after) || hasNewLeader || hasNewHealth || earlier?.reconcile === true,
    maintenance,
  };
}

const hasUnsealed = (head: Head): boolean => (replicaOn(head, head.leader)?.sealedEnd ?? head.hw) < head.hw;

async function act(run: ControllerRun, { head, maintenance, ...wants }: Wants): Promise<void> {
  const { ctx } = run;
  const { id } = head;
  const reconciled = wants.reconcile ? await reconcile({ ...run, skipSegmentCopies: true }, id) : undefined;
  if (maintenance.has("now") || (reconciled?.unfinished && !isOnlyCopying(head, reconciled.head)))
    await maintainSoon(ctx, id);
  else if (maintenance.size > 0) {
    const topic = maintenance.has("nextSweep") ? undefined : await findTopic(ctx, id.topic);
    await scheduleMaintenance(ctx, id, ctx.clock.now() + (topic ? sealDelayMs(ctx, topic.config) : 0));
  }
}

/**
 * Followers that lag behind a steady stream of appends need no maintenance run, because each append triggers a stream
 * event that copies more.
 */
function isOnlyCopying(seen: Head, now: Head): boolean {
  return now.logEnd > seen.logEnd && now.isr.length === now.replicas.length && !now.target;
}
