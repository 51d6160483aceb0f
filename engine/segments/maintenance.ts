import type { Context } from "../../shared/ports/context.ts";
import { type Head, replicaOn } from "../../shared/protocol/head.ts";
import { isCompacted, partitionOf, type Topic } from "../../shared/protocol/topic.ts";
import { backOff } from "../../shared/retry.ts";
import { readCatalog, readCatalogEnds } from "../../shared/store/objects/manifests.ts";
import { Unreadable } from "../../shared/store/objects/replica-objects.ts";
import { StaleHead } from "../../shared/store/table/pages.ts";
import { scheduleMaintenance } from "../../shared/store/table/schedule.ts";
import { StoreError } from "../../shared/store-error.ts";
import { Deadline, never } from "../../shared/waiting.ts";
import { askToCatchUp } from "../follower/follower.ts";
import { Liveness } from "../isr/liveness.ts";
import { readCurrentHead } from "../isr/membership.ts";
import { reconcile } from "../isr/reconcile.ts";
import { verifyReplica } from "../repair/verify.ts";
import { reportIfLost } from "../replicas/read-replica.ts";
import { nextDueAt, sealDueAt } from "./maintenance-due.ts";
import { followersBehind, purge, workOnLeader } from "./maintenance-steps.ts";

/** `dueAt` is when there will next be something to do; not finite if only new records can bring that about. */
export type Maintained = Readonly<{ done: boolean; dueAt: number }>;

export type MaintenanceRun = Readonly<{
  ctx: Context;
  topic: Topic;
  partition: number;
  deadline: Deadline;
  /** Do all that the config allows, not only what is worth its cost by now. */
  eager: boolean;
}>;

const stepsMax = 10_000;
const failuresMax = 6;

/** For an operator who asks: seals everything committed, and applies retention and compaction on the whole ISR. */
export async function maintainNow(ctx: Context, topic: Topic, partition: number, budgetMs: number) {
  const deadline = new Deadline(ctx.clock, budgetMs);
  const id = partitionOf(topic, partition);
  const work = async () => {
    await reconcile({ ctx, liveness: new Liveness(ctx), deadline: deadline.share(0.5), skipSegmentCopies: true }, id);
    const { done, dueAt } = await maintain({ ctx, topic, partition, deadline, eager: true });
    // What was replaced is garbage now, and the maintenance run is what schedules garbage collection.
    await scheduleMaintenance(ctx, id, Math.min(dueAt, ctx.clock.now() + ctx.tuning.collectAfterMs));
    return done;
  };
  return { done: (await deadline.race(work())) === true };
}

/** Works on the leader's segments, one committed step at a time, and then has the followers mirror them. */
export async function maintain(run: MaintenanceRun): Promise<Maintained> {
  const { ctx, deadline } = run;
  const id = partitionOf(run.topic, run.partition);
  const startedAt = ctx.clock.now();
  let sealTo: number | undefined;
  let failures = 0;
  for (let steps = 0; steps < stepsMax && failures < failuresMax && !deadline.passed; steps++) {
    const head = await readCurrentHead(ctx, id);
    const replica = replicaOn(head, head.leader);
    // The next election schedules maintenance.
    if (!replica) return { done: false, dueAt: never };
    try {
      const view = { ctx, head, replica };
      // Fixed at the start, or steady traffic would keep the other steps from ever having a turn.
      sealTo ??= run.eager || (await sealDueAt(run, view)) <= startedAt ? head.hw : 0;
      // Only compaction works on the middle of a log.
      const catalog = await (isCompacted(run.topic.config) ? readCatalog(view) : readCatalogEnds(view));
      const step = { ...run, view, catalog, startedAt, sealTo };
      if (await workOnLeader(step)) continue;
      const behind = await followersBehind(step);
      if (behind.length === 0) {
        if (await purge(step)) continue;
        return { done: true, dueAt: await nextDueAt(step) };
      }
      const replies = await Promise.all(behind.map((broker) => askToCatchUp(ctx, id, broker, "segments", deadline)));
      if (replies.some((reply) => reply.kind !== "caughtUp")) await backOff(ctx, ++failures);
    } catch (error) {
      await recoverFrom(run, head, error);
      await backOff(ctx, ++failures);
    }
  }
  return { done: false, dueAt: ctx.clock.now() };
}

async function recoverFrom({ ctx, deadline, eager }: MaintenanceRun, head: Head, error: unknown): Promise<void> {
  if (error instanceof StaleHead || error instanceof StoreError) return;
  if (!(error instanceof Unreadable)) throw error;
  // In the background the maintenance run repairs it next. An operator who is waiting should not have to ask twice.
  if ((await reportIfLost(ctx, head, error)) && eager)
    await verifyReplica(ctx, head.id, error, deadline, error.offset + 1);
}
