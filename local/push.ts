import { parse } from "node:path";
import { enrol, withdraw } from "../engine/push/enrol.ts";
import type { PushContext } from "../engine/push/ports.ts";
import { onTableChanges, runPushTask, type TableChange } from "../engine/push/push.ts";
import { eventBytesMax } from "../functions/push/limits.ts";
import type { Clock } from "../shared/clock.ts";
import type { Context } from "../shared/ports/context.ts";
import type { Handlers } from "../shared/ports/push.ts";
import { type Consumer, resolveConsumer } from "../shared/protocol/groups/consumer.ts";
import { released } from "../shared/protocol/groups/cursor.ts";
import { partitionsOf } from "../shared/protocol/groups/group.ts";
import { changeCursors, readCursors } from "../shared/store/table/cursors.ts";
import { sleep } from "../shared/waiting.ts";
import type { ConsumerOptions } from "./consumer-options.ts";
import { localSourceArn } from "./push-event.ts";
import { loadHandler } from "./push-handler.ts";

export type AttachedConsumers = Readonly<{ onChanges(changes: readonly TableChange[]): void; stop(): Promise<void> }>;

const defaultGroup = "local-consumer";
const handlerTimeoutMs = 30_000;

/** The first has the default group. A later one's is named for its module, so that one more does not shift the rest. */
function resolveAll(given: readonly ConsumerOptions[]): Consumer[] {
  const groups = new Set<string>();
  return given.map(({ handler, group: named, ...settings }, at) => {
    const suffix = typeof handler === "string" ? parse(handler).name.replace(/[^\w.-]/g, "_") : at + 1;
    const group = named ?? (at === 0 ? defaultGroup : `${defaultGroup}-${suffix}`);
    if (groups.has(group)) throw new Error(`two have the group ${group}; give each its own`);
    groups.add(group);
    return resolveConsumer({ ...settings, group, target: `${at}`, timeoutMs: handlerTimeoutMs });
  });
}

/** Runs the push function in this process, with each `handler` in the place of a Lambda function. */
export async function attachConsumers(ctx: Context, given: readonly ConsumerOptions[]): Promise<AttachedConsumers> {
  const consumers = resolveAll(given);
  const { clock, halt } = haltable(ctx.clock);
  const targets = await Promise.all(given.map(({ handler }) => loadHandler(handler, clock)));
  const invoke: Handlers["invoke"] = (call) => (targets[Number(call.target)] as Handlers).invoke(call);
  for (const consumer of consumers) await dropLeases(ctx, consumer);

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
    consumers: async () => consumers,
    eventBytesMax,
    sourceArn: localSourceArn,
    handlers: { invoke: unlessStopped(invoke) },
    pushTasks: { start: async (task) => void report(runPushTask(push, task)) },
  };
  const report = (work: Promise<void>) =>
    work.catch((error: unknown) => {
      if (!stopped) ctx.telemetry.log("error", "Push delivery failed", { reason: String(error) });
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
      await Promise.all(consumers.map((consumer) => withdraw(ctx, consumer)));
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
