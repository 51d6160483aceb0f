import { enrol, withdraw } from "../engine/push/enrol.ts";
import type { PushContext } from "../engine/push/ports.ts";
import { onTableChanges, runPushTask, type TableChange } from "../engine/push/push.ts";
import { eventBytesMax } from "../functions/push/limits.ts";
import type { Clock } from "../shared/clock.ts";
import type { Context } from "../shared/ports/context.ts";
import { type Consumer, type PushConsumer, resolveConsumer } from "../shared/protocol/groups/consumer.ts";
import { released } from "../shared/protocol/groups/cursor.ts";
import { partitionsOf } from "../shared/protocol/groups/group.ts";
import { changeCursors, readCursors } from "../shared/store/table/cursors.ts";
import { sleep } from "../shared/waiting.ts";
import { loadHandler } from "./push-handler.ts";

export type ConsumerOptions = Omit<PushConsumer, "group" | "target" | "timeoutMs"> &
  Readonly<{ module: string; group?: string }>;

export type AttachedConsumer = Readonly<{ onChanges(changes: readonly TableChange[]): void; stop(): Promise<void> }>;

const defaultGroup = "local-consumer";
const handlerTimeoutMs = 30_000;

/** Runs the push function in this process, with a module's `handler` in the place of a Lambda function. */
export async function attachConsumer(ctx: Context, options: ConsumerOptions): Promise<AttachedConsumer> {
  const { module, group = defaultGroup, ...settings } = options;
  const consumer = resolveConsumer({ ...settings, group, target: module, timeoutMs: handlerTimeoutMs });
  const { clock, halt } = haltable(ctx.clock);
  const handlers = await loadHandler(module, clock);
  await dropLeases(ctx, consumer);

  let stopped = false;
  const never = new Promise<never>(() => {});
  const unlessStopped =
    <Args extends unknown[], Result>(call: (...args: Args) => Promise<Result>) =>
    (...args: Args) =>
      stopped ? never : call(...args);
  const { table } = ctx;
  // After a stop, a run fails at its next call. Delivery has to survive such a crash anyway.
  const push: PushContext = {
    ...ctx,
    clock,
    table: {
      get: unlessStopped(table.get.bind(table)),
      put: unlessStopped(table.put.bind(table)),
      update: unlessStopped(table.update.bind(table)),
      delete: unlessStopped(table.delete.bind(table)),
      query: unlessStopped(table.query.bind(table)),
    },
    consumers: async () => [consumer],
    eventBytesMax,
    sourceArn: "arn:aws:dynamodb:local:000000000000:table/cairnlog",
    handlers: { invoke: unlessStopped(handlers.invoke) },
    pushTasks: { start: async (task) => void report(runPushTask(push, task)) },
  };
  const report = (work: Promise<void>) =>
    work.catch((error: unknown) => {
      if (!stopped) ctx.telemetry.log("error", "Push delivery failed", { group, reason: String(error) });
    });

  async function sweepForever(): Promise<void> {
    while (!stopped) {
      await report(runPushTask(push, { kind: "sweep" }));
      await sleep(clock, ctx.tuning.sweepEveryMs);
    }
  }
  void sweepForever();

  return {
    onChanges: (changes) => void report(onTableChanges(push, changes)),
    async stop() {
      stopped = true;
      halt();
      await withdraw(ctx, consumer);
    },
  };
}

/** The runs that held leases died with the last process, so there is no call in flight to wait for. */
async function dropLeases(ctx: Context, consumer: Consumer): Promise<void> {
  const group = await enrol(ctx, consumer);
  if (!group) return;
  const cursors = await readCursors(ctx, group, group.topics.flatMap(partitionsOf));
  await changeCursors(ctx, group, cursors, (cursor) =>
    cursor.leaseUntil === undefined ? undefined : released(cursor, group.generation),
  );
}

/** A clock whose timers can all be dropped, so that none keeps the process alive. */
function haltable(inner: Clock): Readonly<{ clock: Clock; halt(): void }> {
  const cancels = new Set<() => void>();
  let halted = false;
  function after(delayMs: number, fire: () => void): () => void {
    if (halted) return () => {};
    const stopTimer = inner.after(delayMs, () => {
      cancels.delete(cancel);
      fire();
    });
    const cancel = () => {
      cancels.delete(cancel);
      stopTimer();
    };
    cancels.add(cancel);
    return cancel;
  }
  function halt(): void {
    halted = true;
    for (const cancel of cancels) cancel();
  }
  return { clock: { now: () => inner.now(), after }, halt };
}
