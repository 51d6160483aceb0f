import type { Context } from "../../shared/ports/context.ts";
import type { Handlers, PushTasks } from "../../shared/ports/push.ts";
import type { Consumer } from "../../shared/protocol/groups/consumer.ts";

export type { HandlerOutcome, Handlers, PushTask, PushTasks } from "../../shared/ports/push.ts";

export type PushContext = Context &
  Readonly<{
    consumers(): Promise<readonly Consumer[]>;
    /** What events give as their `eventSourceArn`. */
    sourceArn: string;
    /** The largest event that a handler can be called with. */
    eventBytesMax: number;
    handlers: Handlers;
    pushTasks: PushTasks;
  }>;
