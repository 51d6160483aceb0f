import { ChangeWatcher } from "../../server/watcher.ts";
import { systemClock, systemRandom } from "../../shared/clock.ts";
import { createCaches } from "../../shared/ports/caches.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { LogFields, Task } from "../../shared/ports/services.ts";
import { defaultTuning, type Tuning } from "../../shared/tuning.ts";
import { MemoryObjects, type MemoryObjectsOptions } from "./memory-objects.ts";
import { MemoryQueue } from "./memory-queue.ts";
import { MemoryTable, type MemoryTableOptions } from "./memory-table.ts";

export type MemoryContextOptions = MemoryTableOptions &
  MemoryObjectsOptions & { brokers?: number; tuning?: Partial<Tuning> };

/** A whole `Context` in memory, on real time that `skip` moves forward. Nothing runs in the background. */
export function memoryContext(options: MemoryContextOptions = {}) {
  let skippedMs = 0;
  const clock = { ...systemClock, now: () => systemClock.now() + skippedMs };
  const table = new MemoryTable(options);
  const queue = new MemoryQueue();
  const watcher = new ChangeWatcher(clock);
  table.onChange(({ key }) => watcher.changed(key));
  const stores = new Map(Array.from({ length: options.brokers ?? 3 }, (_, at) => [at + 1, new MemoryObjects(options)]));
  const tasks: Task[] = [];
  const logs: { level: string; message: string; fields?: LogFields }[] = [];
  const metrics: { name: string; value: number }[] = [];
  const ctx: Context = {
    table: table.port,
    brokers: new Map(
      [...stores].map(([id, store]) => [id, { id, domain: `${id}`, remote: false, objects: store.port }]),
    ),
    queue: queue.port,
    tasks: { start: async (task) => void tasks.push(task) },
    watcher,
    clock,
    random: systemRandom,
    telemetry: {
      log: (level, message, fields) => logs.push({ level, message, fields }),
      metric: (name, value) => metrics.push({ name, value }),
    },
    tuning: { ...defaultTuning, topicCacheMs: 0, headCacheMs: 0, ...options.tuning },
    caches: createCaches(),
  };
  const skip = (ms: number) => {
    skippedMs += ms;
  };
  return { ctx, table, stores, queue, tasks, logs, metrics, skip };
}
