import type { Context } from "../../shared/ports/context.ts";
import { attempt } from "../../shared/ports/store-error.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import type { Topic } from "../../shared/protocol/topic.ts";
import {
  type Agenda,
  dueBy,
  isLeased,
  nextScrubAt,
  type ReplicaOffset,
  reviseAgenda,
} from "../../shared/store/agenda.ts";
import { readTopicItem } from "../../shared/store/topics.ts";
import { type Deadline, never } from "../../shared/waiting.ts";
import { collectIfDue } from "./collection.ts";
import type { Liveness } from "./liveness.ts";
import { maintain } from "./maintenance.ts";
import { readCurrentHead } from "./membership.ts";
import { purgeItems } from "./purge.ts";
import { reconcile } from "./reconcile.ts";
import { finishMove } from "./retire.ts";
import { scrub, verifyReplica } from "./verify.ts";

export type VisitRun = Readonly<{
  ctx: Context;
  liveness: Liveness;
  deadline: Deadline;
  /** For a caller whose list of partitions may be out of date. */
  onlyIfDue?: boolean;
}>;

/** What a visit leaves in the agenda. */
type Findings = Pick<Agenda, "verifying" | "scrubAt" | "scrubNext" | "collection" | "moveCheck"> &
  Readonly<{ dueAt: number }>;

/** A lease is renewed every sweep, and lasts three, so a visitor that dies holds nothing up for long. */
const leaseSweeps = 3;

/**
 * Does all that is due on one partition, unless someone else is at it. True if more work came up in the meantime or
 * time ran out, so that another visit straight away would get further.
 */
export async function visit(run: VisitRun, id: PartitionId): Promise<boolean> {
  const { ctx } = run;
  const halfTime = run.deadline.share(0.5);
  const holder = ctx.random.text(8);
  const lease = () => ({ holder, until: ctx.clock.now() + ctx.tuning.sweepEveryMs * leaseSweeps });
  const isOurs = (agenda: Agenda) => agenda.lease?.holder === holder;

  let reports: readonly ReplicaOffset[] = [];
  const claimed = await reviseAgenda(ctx, id, (agenda) => {
    const now = ctx.clock.now();
    const isDue = Math.min(agenda.dueAt ?? never, agenda.scrubAt, agenda.lease?.until ?? never) <= now;
    if (isLeased(agenda, now) || (run.onlyIfDue && !isDue)) return undefined;
    reports = agenda.reports;
    return { ...agenda, lease: lease(), dueAt: null, reports: [], verifying: withReported(agenda) };
  });
  if (!claimed || !isOurs(claimed)) return false;

  let stopRenewing = () => {};
  const renewLater = () => {
    stopRenewing = ctx.clock.after(ctx.tuning.sweepEveryMs, () => {
      renewLater();
      void attempt(reviseAgenda(ctx, id, (agenda) => (isOurs(agenda) ? { ...agenda, lease: lease() } : undefined)));
    });
  };
  renewLater();
  const findings = await work(run, claimed, reports).finally(() => stopRenewing());
  if (!findings) return false;

  let wasWoken = false;
  await reviseAgenda(ctx, id, (agenda) => {
    const { dueAt, ...rest } = findings;
    wasWoken ||= isOurs(agenda) && (agenda.dueAt ?? never) <= ctx.clock.now();
    // A visitor whose lease was taken over may still have seen what its successor has not.
    const next = isOurs(agenda) ? { ...agenda, ...rest, lease: null } : agenda;
    return dueAt === never ? next : dueBy(next, Math.max(dueAt, ctx.clock.now()));
  });
  // Jobs stop at their share of the time, so work that is left with half of it gone was cut short, not stuck.
  return wasWoken || (findings.dueAt <= ctx.clock.now() && halfTime.passed);
}

/** A replica that has shown damage is checked from its start, unless a check under way has yet to reach the place. */
function withReported({ verifying, reports }: Agenda): ReplicaOffset[] {
  const goingOn = verifying.filter(
    ({ broker, offset }) => !reports.some((report) => report.broker === broker && report.offset < offset),
  );
  const begun = reports.filter((report) => !goingOn.some(({ broker }) => broker === report.broker));
  return [...goingOn, ...begun.map(({ broker }) => ({ broker, offset: 0 }))];
}

async function work(run: VisitRun, agenda: Agenda, reports: readonly ReplicaOffset[]): Promise<Findings | undefined> {
  const { ctx, deadline } = run;
  const { id } = agenda;
  const topic = await readTopicItem(ctx, id.topic);
  if (topic?.id !== id.topicId) {
    await purgeItems(ctx, id, deadline);
    return undefined;
  }
  // The topic's own turn comes when its heads have been made.
  if (id.partition >= topic.partitionCount) {
    const { verifying, scrubAt, scrubNext, collection, moveCheck } = agenda;
    return { verifying, scrubAt, scrubNext, collection, moveCheck, dueAt: ctx.clock.now() + ctx.tuning.sweepEveryMs };
  }
  return tend(run, topic, agenda, reports);
}

/** Each job gets a share of the time, so that a long one starves none of the others. */
async function tend(run: VisitRun, topic: Topic, agenda: Agenda, reports: readonly ReplicaOffset[]): Promise<Findings> {
  const { ctx, deadline } = run;
  const { id } = agenda;
  // What a reader is waiting for comes first.
  for (const report of reports) await verifyReplica(ctx, id, report, deadline.share(0.3), report.offset + 1);
  const repaired = await verifyAll(run, agenda);
  const { head: reconciled, unfinished } = await reconcile({ ...run, deadline: deadline.share(0.6) }, id);
  const moveCheck = await finishMove(ctx, reconciled, agenda.moveCheck, deadline.share(0.6));
  const maintained = await maintain({
    ctx,
    topic,
    partition: id.partition,
    deadline: deadline.share(0.8),
    eager: false,
  });

  const head = await readCurrentHead(ctx, id);
  const collection = await collectIfDue(ctx, head, agenda.collection, deadline);
  const isScrubDue = agenda.scrubAt <= ctx.clock.now();
  return {
    verifying: repaired.verifying,
    collection,
    moveCheck,
    scrubNext: isScrubDue ? await scrub(ctx, head, agenda.scrubNext) : agenda.scrubNext,
    scrubAt: isScrubDue ? nextScrubAt(ctx) : agenda.scrubAt,
    dueAt: Math.min(unfinished || repaired.unfinished ? 0 : never, maintained.dueAt, collection.dueAt),
  };
}

/** A replica with records that nobody can supply stays on the list, and is tried again at each visit. */
async function verifyAll({ ctx, deadline }: VisitRun, { id, verifying }: Agenda) {
  const share = deadline.share(0.5);
  const left: ReplicaOffset[] = [];
  let unfinished = false;
  for (const start of verifying) {
    const { outcome, offset } = await verifyReplica(ctx, id, start, share);
    if (outcome !== "whole") left.push({ broker: start.broker, offset });
    if (outcome === "lost") ctx.telemetry.metric("UnreadableReplicas", 1);
    unfinished ||= outcome === "unfinished";
  }
  return { verifying: left, unfinished };
}
