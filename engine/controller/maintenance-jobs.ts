import { damagedReplicas } from "../../shared/protocol/health.ts";
import type { Topic } from "../../shared/protocol/topic.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { planScrub, type ReplicaOffset, type Schedule } from "../../shared/store/table/schedule.ts";
import { readTopicItem } from "../../shared/store/table/topics.ts";
import { never } from "../../shared/waiting.ts";
import { purgeItems } from "../admin/purge.ts";
import { readCurrentHead } from "../isr/membership.ts";
import { reconcile } from "../isr/reconcile.ts";
import { finishMove, scrub, verifyReplica } from "../repair/verify.ts";
import { collectIfDue } from "../segments/garbage-collection.ts";
import { maintain } from "../segments/maintenance.ts";
import { checkTransactions } from "../transactions/upkeep.ts";
import { isolated } from "./isolated.ts";
import type { ControllerRun } from "./maintenance-run.ts";

/** What a maintenance run leaves in the schedule. */
export type Findings = Pick<
  Schedule,
  "verifying" | "scrubAt" | "unchanged" | "scrubNext" | "collection" | "moveCheck"
> &
  Readonly<{ dueAt: number }>;

/** Runs the jobs of a maintenance run that holds the lease. Undefined if the topic has been deleted. */
export async function runJobs(
  run: ControllerRun,
  schedule: Schedule,
  reports: readonly ReplicaOffset[],
): Promise<Findings | undefined> {
  const { ctx, deadline } = run;
  const { id } = schedule;
  const topic = await readTopicItem(ctx, id.topic);
  if (topic?.id !== id.topicId) {
    await purgeItems(ctx, id, deadline);
    return undefined;
  }
  // The topic is still being set up. The partition is maintained once all of its heads exist.
  if (id.partition >= topic.partitionCount) {
    const { verifying, scrubAt, scrubNext, collection, moveCheck } = schedule;
    return { verifying, scrubAt, scrubNext, collection, moveCheck, dueAt: ctx.clock.now() + ctx.tuning.sweepEveryMs };
  }
  return runJobsOnTopic(run, topic, schedule, reports);
}

/** Each job gets a share of the time, so that a long one starves none of the others. */
async function runJobsOnTopic(
  run: ControllerRun,
  topic: Topic,
  schedule: Schedule,
  reports: readonly ReplicaOffset[],
): Promise<Findings> {
  const { ctx, deadline } = run;
  const { id } = schedule;
  // What a reader is waiting for comes first.
  for (const report of reports) await verifyReplica(ctx, id, report, deadline.share(0.3), report.offset + 1);
  const repaired = await verifyAll(run, schedule);
  const { head: reconciled, unfinished } = await reconcile({ ...run, deadline: deadline.share(0.6) }, id);
  // Before sealing and compaction, which a transaction that has lost its marker would hold up for good.
  const checking = reconciled.stability?.open ? checkTransactions(ctx, id, deadline.share(0.3)) : Promise.resolve(true);
  const areChecked = await isolated(ctx, "checking transactions", id, checking);
  const moveCheck = await finishMove(ctx, reconciled, schedule.moveCheck, deadline.share(0.6));
  const maintained = await maintain({
    ctx,
    topic,
    partition: id.partition,
    deadline: deadline.share(0.8),
    eager: false,
  });

  const head = await readCurrentHead(ctx, id);
  const collection = await collectIfDue(ctx, head, schedule.collection, deadline);
  const isScrubDue = schedule.scrubAt <= ctx.clock.now();
  return {
    verifying: repaired.verifying,
    collection,
    moveCheck,
    scrubNext: isScrubDue ? await scrub(ctx, head, schedule.scrubNext) : schedule.scrubNext,
    ...(isScrubDue ? planScrub(ctx, schedule, head) : { scrubAt: schedule.scrubAt }),
    dueAt: Math.min(unfinished || repaired.unfinished || !areChecked ? 0 : never, maintained.dueAt, collection.dueAt),
  };
}

/** A replica with records that nobody can supply stays on the list, and is tried again at each maintenance run. */
async function verifyAll({ ctx, deadline }: ControllerRun, { id, verifying }: Schedule) {
  const share = deadline.share(0.5);
  const left: ReplicaOffset[] = [];
  let unfinished = false;
  // Whoever marked a replica as damaged may have died before reporting it.
  const unreported = damagedReplicas(await readHead(ctx, id))
    .filter((broker) => !verifying.some((start) => start.broker === broker))
    .map((broker) => ({ broker, offset: 0 }));
  for (const start of [...verifying, ...unreported]) {
    const { outcome, offset } = await verifyReplica(ctx, id, start, share);
    if (outcome !== "whole") left.push({ broker: start.broker, offset });
    unfinished ||= outcome === "unfinished";
  }
  return { verifying: left, unfinished };
}
