import { checkBrokers } from "../../../engine/controller/check-brokers.ts";
import { onHeadChanges } from "../../../engine/controller/stream.ts";
import { runTask } from "../../../engine/controller/tasks.ts";
import { Liveness } from "../../../engine/isr/liveness.ts";
import { deliverQueued } from "../../../engine/leader/queue.ts";
import type { Context } from "../../../shared/ports/context.ts";
import type { Task } from "../../../shared/ports/services.ts";
import type { Item } from "../../../shared/ports/table.ts";
import { Deadline } from "../../../shared/waiting.ts";
import type { Cluster, Work } from "./cluster.ts";
import type { Invocation } from "./invocation.ts";

export type HeadChange = Readonly<{ before: Item | undefined; after: Item }>;

/** How events reach their function. */
export type Delivery = Readonly<{
  delayMs(): number;
  /** How many times the next event is delivered: 0 loses it. */
  copies(): number;
}>;

export const reliably = (delayMs: number): Delivery => ({ delayMs: () => delayMs, copies: () => 1 });

const retryAfterMs = 1_000;
const attemptsMax = 5;
const streamBatchMax = 100;
const queueBatchMax = 10;

type Worker = <T>(work: Work<T>) => Promise<T>;

/** Starts everything that a deployed stack runs by itself. */
export function startPumps(cluster: Cluster, delivery = reliably(250), queueWorker?: Worker): void {
  pumpControllerStream(cluster, delivery);
  pumpTasks(cluster, delivery);
  pumpSweeps(cluster, delivery);
  pumpQueue(cluster, delivery, queueWorker);
}

export function pumpControllerStream(cluster: Cluster, delivery: Delivery): void {
  const budgetMs = cluster.tuning.sweepBudgetMs;
  pumpStream(cluster, "controller", delivery, (ctx, changes) => onHeadChanges(ctx, changes, budgetMs));
}

/** Hands the heads' changes to `handle` in order, one batch at a time for each head, as if each had its own shard. */
export function pumpStream(
  cluster: Cluster,
  role: string,
  delivery: Delivery,
  handle: (ctx: Context, changes: HeadChange[], caller: Invocation) => Promise<void>,
): void {
  const backlogs = new Map<string, HeadChange[]>();

  async function drain(pk: string, backlog: HeadChange[]): Promise<void> {
    while (backlog.length > 0) {
      await cluster.sleep(delivery.delayMs());
      const changes = backlog.splice(0, streamBatchMax);
      for (let copies = delivery.copies(); copies > 0; copies--) {
        await invokeWithRetries(cluster, role, (ctx, caller) => handle(ctx, changes, caller));
      }
    }
    backlogs.delete(pk);
  }

  cluster.table.onChange(({ key, before, after }) => {
    if (key.sk !== "head" || !after) return;
    const backlog = backlogs.get(key.pk) ?? [];
    backlog.push({ before, after });
    if (backlogs.has(key.pk)) return;
    backlogs.set(key.pk, backlog);
    cluster.spawn(drain(key.pk, backlog));
  });
}

export function pumpTasks(cluster: Cluster, delivery: Delivery): void {
  cluster.onTask = (task) => deliverTask(cluster, delivery, task);
}

export function pumpSweeps(cluster: Cluster, delivery: Delivery): void {
  every(cluster, cluster.tuning.sweepEveryMs, () => deliverTask(cluster, delivery, { kind: "sweep" }));
}

/** What a sweep of a release that knows only format 1 leaves behind. */
export function sweepAsFormat1(ctx: Context): Promise<unknown> {
  return checkBrokers({
    ctx,
    liveness: new Liveness(ctx),
    deadline: new Deadline(ctx.clock, ctx.tuning.sweepBudgetMs),
  });
}

/** A failed message comes back until it is delivered, and blocks its group meanwhile. */
export function pumpQueue(
  cluster: Cluster,
  delivery: Delivery,
  worker: Worker = (work) => cluster.invoke("worker", work),
): void {
  const { queue } = cluster;

  async function deliverNext(): Promise<void> {
    await cluster.sleep(delivery.delayMs());
    for (let batch = queue.receiveBatch(queueBatchMax); batch.length > 0; batch = queue.receiveBatch(queueBatchMax)) {
      if (batch.length > 1) cluster.count("queue drained in a batch");
      const failed = await worker((ctx) => deliverQueued(ctx, batch)).catch(() => undefined);
      const again = failed && delivery.copies() === 1 ? [...failed.keys()] : batch;
      if (again.length > 0) await cluster.sleep(retryAfterMs);
      for (const message of batch) {
        if (again.includes(message)) queue.release(message);
        else queue.acknowledge(message);
      }
    }
  }

  queue.onSend(() => cluster.spawn(deliverNext()));
}

export function every(cluster: Cluster, periodMs: number, tick: () => void): void {
  cluster.scheduler.after(periodMs, () => {
    tick();
    every(cluster, periodMs, tick);
  });
}

/** An asynchronous invocation. */
export function invokeLater(cluster: Cluster, role: string, delivery: Delivery, work: Work<void>) {
  for (let copies = delivery.copies(); copies > 0; copies--) {
    cluster.spawn(cluster.sleep(delivery.delayMs()).then(() => invokeWithRetries(cluster, role, work)));
  }
}

function deliverTask(cluster: Cluster, delivery: Delivery, task: Task): void {
  invokeLater(cluster, "controller", delivery, (ctx) => runTask(ctx, task));
}

async function invokeWithRetries(cluster: Cluster, role: string, work: Work<void>): Promise<void> {
  for (let attempts = 1; !(await succeeds(cluster.invoke(role, work))) && attempts < attemptsMax; attempts++) {
    await cluster.sleep(retryAfterMs);
  }
}

const succeeds = (work: Promise<unknown>): Promise<boolean> =>
  work.then(
    () => true,
    () => false,
  );
