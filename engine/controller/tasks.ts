import type { Context } from "../../shared/ports/context.ts";
import type { Task } from "../../shared/ports/services.ts";
import { readRestoreGuard } from "../../shared/store/table/restore-guard.ts";
import { Deadline } from "../../shared/waiting.ts";
import { Liveness } from "../isr/liveness.ts";
import { checkLeader } from "../isr/membership.ts";
import { checkTransactions } from "../transactions/upkeep.ts";
import { isolated } from "./isolated.ts";
import { runMaintenance } from "./maintenance-run.ts";
import { maintainMany, sweep } from "./sweep.ts";

/** A task starts no other task for the same work: what is left after these waits for the next sweep. */
const runsPerTaskMax = 4;

export async function runTask(ctx: Context, task: Task): Promise<void> {
  if (task.kind === "sweep") return sweep(ctx);
  if ((await readRestoreGuard(ctx))?.frozen) return;
  if (task.kind === "checkLeader") {
    const { partition, epoch, waitedMs } = task;
    await isolated(ctx, "checking a leader", partition, checkLeader(ctx, partition, epoch, waitedMs));
    return;
  }
  if (task.kind === "checkTransactions") {
    const deadline = new Deadline(ctx.clock, ctx.tuning.sweepBudgetMs);
    await isolated(ctx, "checking transactions", task.partition, checkTransactions(ctx, task.partition, deadline));
    return;
  }
  if (task.kind === "visitMany") {
    await maintainMany(ctx, task.partitions, new Deadline(ctx.clock, ctx.tuning.sweepBudgetMs));
    return;
  }
  const deadline = new Deadline(ctx.clock, ctx.tuning.maintenanceBudgetMs);
  for (let runs = 0; runs < runsPerTaskMax && !deadline.passed; runs++) {
    const running = runMaintenance({ ctx, liveness: new Liveness(ctx), deadline }, task.partition);
    if (!(await isolated(ctx, "a maintenance run", task.partition, running))) return;
  }
}
