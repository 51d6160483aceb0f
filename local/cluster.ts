import { onHeadChanges } from "../engine/controller/stream.ts";
import { runTask } from "../engine/controller/tasks.ts";
import { GroupCommit } from "../engine/leader/group-commit/group-commit.ts";
import { deliverQueued } from "../engine/leader/queue.ts";
import { reportingTable } from "../server/reporting-table.ts";
import type { Shutdown } from "../server/shutdown.ts";
import { ChangeWatcher } from "../server/watcher.ts";
import type { Clock } from "../shared/clock.ts";
import { systemClock, systemRandom } from "../shared/clock.ts";
import { mebibyte } from "../shared/limits.ts";
import { createServerCaches, sliceCacheBytes } from "../shared/ports/caches.ts";
import type { Context } from "../shared/ports/context.ts";
import { objectCallMsMax } from "../shared/ports/objects.ts";
import type { Task } from "../shared/ports/services.ts";
import type { Key } from "../shared/ports/table.ts";
import type { BrokerId } from "../shared/protocol/head.ts";
import { isHeadKey } from "../shared/store/table/head-item.ts";
import { defaultTuning, s3CommitWindowMs, type Tuning } from "../shared/tuning.ts";
import { Jobs } from "./background/jobs.ts";
import { startQueueWorker } from "./background/queue-worker.ts";
import { type Delivery, StreamPump } from "./background/stream-pump.ts";
import { FaultyObjects } from "./objects/faulty-objects.ts";
import type { Settings } from "./options.ts";
import type { Stores } from "./stores.ts";
import { terminalTelemetry } from "./telemetry.ts";

/** Local reads are free, and a developer expects changes to show quickly. */
const localTuning: Tuning = {
  ...defaultTuning,
  topicCacheMs: 0,
  // Only so that a busy partition does not decode its head again for each step.
  headCacheMs: 1_000,
  // A second write to a disk that is behind only puts it further behind.
  hedgeAfterMs: objectCallMsMax,
  // No write unit is billed, so a burst of appends may run ahead of its spills.
  tailEntriesMax: 128,
  spillAtClaimBytes: 2 * 1024,
  // Sealing writes every byte again to the disk that appends wait for, so it lets a burst pass first.
  sealAfterBytes: 256 * mebibyte,
  // A consumer that is started by hand should show records at once.
  initialRebalanceDelayMs: 0,
  sweepEveryMs: 1_000,
  // A commit each second would be most of what an idle server writes.
  countEverySweeps: 10,
  sweepBudgetMs: 1_000,
  // Each scrub costs two commits, so only partitions in use get this pace. The others slow to about six hours.
  scrubEveryMs: 10_000,
  scrubSlowdownMax: 2_048,
};

const streamBudgetMs = 20_000;
/** Each maintenance run may hold segments in memory. */
const tasksAtOnceMax = 8;
/** Sweeps overlap, as scheduled ones do, so that one stuck on a slow store does not stop the rest. */
const sweepsAtOnceMax = 4;

/** After the shutdown its timers never fire, so role code that is still under way stops as a frozen function does. */
function stoppableClock(shutdown: Shutdown): Clock {
  let stopped = false;
  shutdown.add(() => {
    stopped = true;
  });
  return {
    now: systemClock.now,
    after(delayMs, fire) {
      const timer = setTimeout(() => stopped || fire(), delayMs).unref();
      return () => clearTimeout(timer);
    },
  };
}

const taskName = (task: Task): string =>
  "partition" in task
    ? `${task.kind} ${task.partition.topic}-${task.partition.topicId}/${task.partition.partition}`
    : task.kind;

/** Every role in one process, with stand-ins for the stream, the schedule and the queue's trigger. */
export class LocalCluster {
  readonly ctx: Context;
  readonly groupCommit: GroupCommit;
  readonly brokerStores = new Map<BrokerId, FaultyObjects>();
  readonly #stores: Stores;
  readonly #shutdown: Shutdown;
  readonly #readers: { wants: (key: Key) => boolean; pump: StreamPump }[] = [];

  constructor(stores: Stores, settings: Settings, shutdown: Shutdown) {
    this.#stores = stores;
    this.#shutdown = shutdown;
    const clock = stoppableClock(shutdown);
    const ports = {
      clock,
      random: systemRandom,
      telemetry: settings.telemetry ?? terminalTelemetry(settings.logLevel),
    };
    for (let id = 1; id <= settings.brokers; id++) {
      const objects = new FaultyObjects(stores.objectsOf(id), clock);
      this.brokerStores.set(id, objects);
      // The folder may soon be another server's.
      shutdown.add(() => objects.setFault({ mode: "down" }));
    }
    const run = (task: Task) => runTask(this.ctx, task);
    const tasks = new Jobs(ports, { what: "A task", run, runningMax: tasksAtOnceMax, attemptsMax: 1, restMs: 0 });
    shutdown.add(() => tasks.stop());
    const watcher = new ChangeWatcher(clock, { isShared: settings.endpoint !== undefined });
    const ctx: Context = {
      ...ports,
      table: reportingTable(stores.table, clock, (key, item) => {
        watcher.changed(key, item);
        this.#report(key);
      }),
      brokers: new Map(
        Array.from(this.brokerStores, ([id, objects]) => [id, { id, domain: `${id}`, remote: false, objects }]),
      ),
      queue: stores.queue,
      tasks: { start: async (task) => tasks.request(taskName(task), task) },
      watcher,
      tuning: { ...localTuning, ...settings.tuning },
      // The operating system already keeps what was just written to a file.
      caches: createServerCaches(settings.endpoint ? sliceCacheBytes : 0),
    };
    const windowMs = settings.commitWindowMs ?? (settings.endpoint ? s3CommitWindowMs : 0);
    this.groupCommit = new GroupCommit(ctx, { windowMs });
    this.ctx = { ...ctx, groupCommit: this.groupCommit };
  }

  /** Adds a reader of the stream, for the items that it `wants`. */
  readStream(wants: (key: Key) => boolean, deliver: (change: Delivery) => Promise<void>): void {
    const pump = new StreamPump(this.ctx, deliver);
    this.#readers.push({ wants, pump });
    this.#shutdown.add(() => pump.stop());
  }

  /** Each of `heads` counts as changed, since a crash may have kept its last change from the stream's readers. */
  start(heads: readonly Key[]): void {
    const { ctx } = this;
    const { queue, expire } = this.#stores;
    this.readStream(isHeadKey, (change) => onHeadChanges(ctx, [change], streamBudgetMs));
    for (const key of heads) this.#report(key);
    this.#shutdown.add(startQueueWorker(ctx, queue, (messages) => deliverQueued(ctx, messages)));
    this.#schedule("The sweep", sweepsAtOnceMax, () => runTask(ctx, { kind: "sweep" }));
    if (expire) this.#schedule("Expiring items", 1, () => expire(ctx.clock.now()));
  }

  #report(key: Key): void {
    for (const { wants, pump } of this.#readers) if (wants(key)) pump.changed(key);
  }

  #schedule(what: string, runningMax: number, run: () => Promise<void>): void {
    const jobs = new Jobs<undefined>(this.ctx, { what, run, runningMax, attemptsMax: 1, restMs: 0 });
    let ticks = 0;
    const tick = () => jobs.request(`${ticks++ % runningMax}`, undefined);
    const timer = setInterval(tick, this.ctx.tuning.sweepEveryMs);
    tick();
    this.#shutdown.add(() => {
      clearInterval(timer);
      jobs.stop();
    });
  }
}
