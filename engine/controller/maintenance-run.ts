import type { Context } from "../../shared/ports/context.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import {
  dueBy,
  isLeased,
  type ReplicaOffset,
  reviseSchedule,
  type Schedule,
} from "../../shared/store/table/schedule.ts";
import { attempt } from "../../shared/store-error.ts";
import { type Deadline, never } from "../../shared/waiting.ts";
import type { Liveness } from "../isr/liveness.ts";
import { runJobs } from "./maintenance-jobs.ts";

export type ControllerRun = Readonly<{
  ctx: Context;
  liveness: Liveness;
  deadline: Deadline;
  /** For a caller whose list of partitions may be out of date. */
  onlyIfDue?: boolean;
}>;

/** A lease is renewed every sweep, and lasts three, so a run that crashes delays the next one only briefly. */
const leaseSweeps = 3;

/**
 * Does all that is due on one partition, unless another run holds the lease. True if more work came up in the meantime
 * or time ran out, so that another maintenance run straight away would get further.
 */
export async function runMaintenance(run: ControllerRun, id: PartitionId): Promise<boolean> {
  const { ctx } = run;
  const halfTime = run.deadline.share(0.5);
  const holder = ctx.random.text(8);
  const lease = () => ({ holder, until: ctx.clock.now() + ctx.tuning.sweepEveryMs * leaseSweeps });
  const isOurs = (schedule: Schedule) => schedule.lease?.holder === holder;

  let reports: readonly ReplicaOffset[] = [];
  const claimed = await reviseSchedule(ctx, id, (schedule) => {
    const now = ctx.clock.now();
    const isDue = Math.min(schedule.dueAt ?? never, schedule.scrubAt, schedule.lease?.until ?? never) <= now;
    if (isLeased(schedule, now) || (run.onlyIfDue && !isDue)) return undefined;
    reports = schedule.reports;
    return { ...schedule, lease: lease(), dueAt: null, reports: [], verifying: withReported(schedule) };
  });
  if (!claimed || !isOurs(claimed)) return false;

  let stopRenewing = () => {};
  const renewLater = () => {
    stopRenewing = ctx.clock.after(ctx.tuning.sweepEveryMs, () => {
      renewLater();
      void attempt(
        reviseSchedule(ctx, id, (schedule) => (isOurs(schedule) ? { ...schedule, lease: lease() } : undefined)),
      );
    });
  };
  renewLater();
  const findings = await runJobs(run, claimed, reports).finally(() => stopRenewing());
  if (!findings) return false;

  let wasWoken = false;
  await reviseSchedule(ctx, id, (schedule) => {
    const { dueAt, ...rest } = findings;
    wasWoken ||= isOurs(schedule) && (schedule.dueAt ?? never) <= ctx.clock.now();
    // A run whose lease was taken over may still have found something that its successor has not.
    const next = isOurs(schedule) ? { ...schedule, ...rest, lease: null } : schedule;
    return dueAt === never ? next : dueBy(next, Math.max(dueAt, ctx.clock.now()));
  });
  // Each job stops after its share of the time. So if work is left and half of the time is used, a job ran out of time
  // and is not stuck.
  return wasWoken || (findings.dueAt <= ctx.clock.now() && halfTime.passed);
}

/**
 * A replica that has shown damage is checked from its start, unless a check under way has yet to reach the damaged
 * offset.
 */
function withReported({ verifying, reports }: Schedule): ReplicaOffset[] {
  const goingOn = verifying.filter(
    ({ broker, offset }) => !reports.some((report) => report.broker === broker && report.offset < offset),
  );
  const begun = reports.filter((report) => !goingOn.some(({ broker }) => broker === report.broker));
  return [...goingOn, ...begun.map(({ broker }) => ({ broker, offset: 0 }))];
}
