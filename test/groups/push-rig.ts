import type { PushContext } from "../../engine/push/ports.ts";
import { onTableChanges, runPushTask, type TableChange } from "../../engine/push/push.ts";
import { eventBytesMax } from "../../functions/push/limits.ts";
import type { Context } from "../../shared/ports/context.ts";
import { type HandlerOutcome, handlerCallSlackMs, type PushTask } from "../../shared/ports/push.ts";
import { type PushConsumer, resolveConsumer } from "../../shared/protocol/groups/consumer.ts";
import { Violation } from "../simulator/check/violation.ts";
import type { Cluster } from "../simulator/kernel/cluster.ts";
import { dispatch } from "../simulator/kernel/dispatch.ts";
import type { Invocation } from "../simulator/kernel/invocation.ts";
import { callFunction } from "../simulator/kernel/ports.ts";
import { type Delivery, every, invokeLater } from "../simulator/kernel/pumps.ts";

type PushedRecord = Readonly<{ partition: number; offset: number; key?: string; value?: string }>;

export type PushedEvent = Readonly<{ records: Readonly<Record<string, readonly PushedRecord[]>> }>;

type Settings = Pick<PushConsumer, "group" | "topics"> & Partial<PushConsumer>;
type Handler = (event: PushedEvent, text: string) => unknown;

/** The push function in a simulated cluster. `handler` gets each event, and throws to refuse it. */
export function pushRig(cluster: Cluster, delivery: Delivery, given: Settings, handler: Handler) {
  const consumer = resolveConsumer({ target: "handler", timeoutMs: 3_000, ...given });
  const rig = { consumer, attached: true, tasks: [] as PushTask[], contextOf, start, pumpChanges, pumpSweeps };

  function contextOf(ctx: Context, caller: Invocation): PushContext {
    const handle = async (event: string): Promise<HandlerOutcome> => {
      try {
        const returned = await handler(JSON.parse(event), event);
        return { kind: "handled", result: consumer.outputTopics && Buffer.from(JSON.stringify(returned ?? null)) };
      } catch (error) {
        if (error instanceof Violation) throw error;
        return { kind: "failed", error: String(error) };
      }
    };
    return {
      ...ctx,
      consumers: async () => (rig.attached ? [consumer] : []),
      eventBytesMax,
      sourceArn: "arn:aws:dynamodb:us-east-1:111122223333:table/log",
      handlers: {
        invoke: ({ event, timeoutMs }) =>
          callFunction(cluster, caller, "handler", timeoutMs + handlerCallSlackMs, () => handle(event)),
      },
      pushTasks: {
        start: (task) =>
          dispatch(cluster, { caller, service: "tasks", op: "start", key: task.kind, writes: true }, () => start(task)),
      },
    };
  }

  function start(task: PushTask): void {
    if (!rig.attached) return;
    rig.tasks.push(task);
    invokeLater(cluster, "push", delivery, (ctx, caller) => runPushTask(contextOf(ctx, caller), task));
  }

  /** Changes gather while a batch is on its way, and batches may overtake each other. */
  function pumpChanges(): void {
    const waiting: TableChange[] = [];
    const send = (changes: TableChange[]) =>
      invokeLater(cluster, "push", delivery, (ctx, caller) => onTableChanges(contextOf(ctx, caller), changes));
    cluster.table.onChange(({ key, before, after }) => {
      if (!rig.attached || !after || !["head", "group"].includes(key.sk)) return;
      if (waiting.push({ before, after }) === 1)
        cluster.scheduler.after(delivery.delayMs(), () => send(waiting.splice(0)));
    });
  }

  function pumpSweeps(): void {
    every(cluster, cluster.tuning.sweepEveryMs, () => start({ kind: "sweep" }));
  }

  return rig;
}
