import type { PushEvent } from "../client/push-event.ts";
import type { PushConsumer } from "../shared/protocol/groups/consumer.ts";

/** The part of Lambda's context that a handler gets on the local server. */
export type HandlerContext = Readonly<{
  functionName: string;
  awsRequestId: string;
  getRemainingTimeInMillis(): number;
}>;

export type DeliveryOptions = Omit<PushConsumer, "group" | "target" | "timeoutMs"> & Readonly<{ group?: string }>;

/** Declared as a method, so that a handler with AWS's fuller types for its event and context fits too. */
export type Handler = { handle(event: PushEvent, context: HandlerContext): unknown }["handle"];

/** `handler` is a function, or the path of a module that exports one. */
export type ConsumerOptions = DeliveryOptions & Readonly<{ handler: Handler | string }>;
