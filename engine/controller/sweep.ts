import { mapLimited } from "../../shared/concurrency.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { MetricName, Task } from "../../shared/ports/services.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import type { HealthIssue } from "../../shared/protocol/health.ts";
import { upgradeIfSettled } from "../../shared/store/table/cluster-format.ts";
import { deletionsDue } from "../../shared/store/table/pending-deletions.ts";
import { partitionsDue, type ScheduleQueue } from "../../shared/store/table/schedule.ts";
import { unfinishedWork } from "../../shared/store/table/topics.ts";
import { unhealthyPartitions } from "../../shared/store/table/unhealthy.ts";
import { attempt } from "../../shared/store-error.ts";
import { Deadline, within } from "../../shared/waiting.ts";
import { finishTopic, finishTopicMsMax } from "../admin/finish-topic.ts";
import { purgeTopic } from "../admin/purge.ts";
import { Liveness } from "../isr/liveness.ts";
import { collectPacksIfDue } from "../segments/collect-packs.ts";
import { sweepTransactions } from "../transactions/upkeep.ts";
import { checkBrokers } from "./check-brokers.ts";
import { isolated, succeeded } from "./isolated.ts";
import { type ControllerRun, runMaintenance } from "./maintenance-run.ts";
import { reconcileAll } from "./reconcile-all.ts";

const runsMax: Readonly<Record<ScheduleQueue, number>> = { due: 2_000, routine: 200 };
/** Each may hold a few segments in memory. */
const runsAtOnce = 4;
/** A maintenance run that needs more than this share of a sweep goes on in a function run of its own. */
const runShare = 0.2;
const handOversMax = 32;
const partitionsPerTask = 64;
const topicsPerSweepMax = 16;

const metricOf: Readonly<Record<HealthIssue, MetricName>> = {
  offline: "OfflinePartitions",
  "under-min-isr": "UnderMinIsrPartitions",
  "under-replicated": "UnderReplicatedPartitions",
  damaged: "UnreadableReplicas",
};

/**
 * The controller's periodic work. It finds its work through indexes, so its cost follows what is due, not what exists.
 */
export async function sweep(ctx: Context): Promise<void> {
  const liveness = new Liveness(ctx);
  const run = (share: number) => ({
    ctx,
    liveness,
    deadline: new Deadline(ctx.clock, ctx.tuning.sweepBudgetMs * share),
  });
  // Before the brokers are checked, which is what makes a log no longer new.
  await isolated(ctx, "checking the format", {}, upgradeIfSettled(ctx));
  if (!(await isolated(ctx, "checking brokers", {}, checkBrokers(run(0.5))))) return;
  // Each job has a share of its own, so that a backlog in one starves none of the others.
  const jobs = [
    ["reconciling all partitions", () => reconcileAll(run(0.5))],
    ["finishing topics and transactions", () => finishWork(run(0.4))],
    ["maintaining partitions", () => maintainQueue(run(0.7), "due")],
    ["purging topics", () => purgeTopics(run(0.2))],
    ["collecting packs", () => collectPacksIfDue(ctx, run(0.3).deadline)],
    ["scrubbing", () => maintainQueue(run(0.2), "routine")],
    ["counting health issues", () => countHealthIssues(run(0.2))],
  ] as const;
  let completed = true;
  for (const [name, job] of jobs) completed = (await succeeded(ctx, name, {}, job())) && completed;
  if (completed) ctx.telemetry.metric("SweepsCompleted", 1);
}

async function maintainQueue({ ctx, deadline }: ControllerRun, queue: ScheduleQueue): Promise<void> {
  const { unreached, unfinished } = await maintainMany(ctx, await partitionsDue(ctx, queue, runsMax[queue]), deadline);
  const tasks: Task[] = unfinished.slice(0, handOversMax).map((partition) => ({ kind: "visit", partition }));
  // One function would take too long to seal thousands of partitions, so those not reached go to other functions.
  // Scrubs are not urgent, and wait for the next sweep.
  while (queue === "due" && unreached.length > 0)
    tasks.push({ kind: "visitMany", partitions: unreached.splice(0, partitionsPerTask) });
  await mapLimited(tasks, runsAtOnce, (task) => attempt(ctx.tasks.start(task)));
}

/** A short maintenance run for each partition, for as long as there is time. */
export async function maintainMany(ctx: Context, ids: readonly PartitionId[], deadline: Deadline) {
  // Made now, so that it knows what reconciling has just done to the brokers.
  const liveness = new Liveness(ctx);
  const [unreached, unfinished]: [PartitionId[], PartitionId[]] = [[], []];
  await mapLimited(ids, runsAtOnce, async (id) => {
    const run = {
      ctx,
      liveness,
      onlyIfDue: true,
      deadline: new Deadline(ctx.clock, ctx.tuning.sweepBudgetMs * runShare),
    };
    if (deadline.passed) unreached.push(id);
    else if (await isolated(ctx, "a maintenance run", id, runMaintenance(run, id))) unfinished.push(id);
  });
  return { unreached, unfinished };
}

async function finishWork({ ctx, deadline }: ControllerRun): Promise<void> {
  const { topics, mayHaveTransactions } = await unfinishedWork(ctx, topicsPerSweepMax);
  if (mayHaveTransactions) await sweepTransactions(ctx, deadline.share(topics.length > 0 ? 0.5 : 1));
  for (const topic of topics) {
    if (deadline.passed) return;
    // A topic cannot be finished in parts, so one that has been started may take longer than this job's share.
    const finishing = isolated(ctx, "finishing a topic", { topic: topic.name }, finishTopic(ctx, topic));
    await within(ctx.clock, finishTopicMsMax, finishing);
  }
}

async function purgeTopics({ ctx, deadline }: ControllerRun): Promise<void> {
  for (const deletion of await deletionsDue(ctx, topicsPerSweepMax)) {
    if (!deadline.passed)
      await isolated(ctx, "purging a topic", { topic: deletion.topic }, purgeTopic(ctx, deletion, deadline));
  }
}

/** If time runs out, the counts so far are reported. They are too low, but still raise the alarms. */
async function countHealthIssues({ ctx, deadline }: ControllerRun): Promise<void> {
  const counts = new Map<HealthIssue, number>();
  for await (const { issues, damaged = [] } of unhealthyPartitions(ctx)) {
    for (const issue of issues) {
      counts.set(issue, (counts.get(issue) ?? 0) + (issue === "damaged" ? damaged.length : 1));
    }
    if (deadline.passed) break;
  }
  for (const [issue, count] of counts) ctx.telemetry.metric(metricOf[issue], count);
}
