import type { Consumer } from "../../shared/groups/consumer.ts";
import type { Handlers, PushTasks } from "../../shared/groups/push-ports.ts";
import type { Context } from "../../shared/ports/context.ts";

export type { HandlerOutcome, Handlers, PushTask, PushTasks } from "../../shared/groups/push-ports.ts";

export type PushContext = Context &
  Readonly<{
    consumers(): Promise<readonly Consumer[]>;
    /** What events give as their `eventSourceArn`. */
    sourceArn: string;
    handlers: Handlers;
    pushTasks: PushTasks;
  }>;
