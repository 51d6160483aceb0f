// What a front (the HTTP API or the Kafka gateway) hands to the service, and how an operation states what it needs.

import type { Context } from "../../shared/ports/context.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import { type Action, authorize, onGroup, onTopic, type Principal, type Scope } from "../../shared/protocol/scopes.ts";
import { requirePartition } from "../../shared/store/table/topics.ts";

/** What the front's transport can carry. */
export type FrontLimits = Readonly<{
  /** How long a read may take, with its wait. */
  readMsMax: number;
  /** The most bytes of batches that are worth reading for one response. */
  responseBytesMax: number;
}>;

export type Call = Readonly<{
  ctx: Context;
  caller: Principal;
  limits: FrontLimits;
  /** Aborted when the caller has gone. A read then stops waiting and gives what it has. A write always finishes. */
  signal?: AbortSignal;
}>;

export type TopicName = Readonly<{ topic: string }>;
export type PartitionName = TopicName & Readonly<{ partition: number }>;
export type GroupName = Readonly<{ group: string }>;

/**
 * Makes an operation that first checks the caller's scope on its target. The rule is also exposed as `needs`, so that
 * a front can refuse a caller before it reads the request's body.
 */
export function operation<Target, Args extends unknown[], Result>(
  needs: (target: Target) => Scope,
  run: (call: Call, target: Target, ...args: Args) => Promise<Result>,
) {
  async function authorized(call: Call, target: Target, ...args: Args): Promise<Result> {
    authorize(call.caller, needs(target));
    return run(call, target, ...args);
  }
  return Object.assign(authorized, { needs });
}

export const topicScope =
  (action: Action) =>
  ({ topic }: TopicName) =>
    onTopic(action, topic);

export const partitionScope: (action: Action) => (target: PartitionName) => Scope = topicScope;

export const groupScope =
  (action: Action) =>
  ({ group }: GroupName) =>
    onGroup(action, group);

/** An operation that also looks its partition up, which refuses while a restored table awaits recovery. */
export function partitionOperation<Args extends unknown[], Result>(
  action: Action,
  run: (ctx: Context, id: PartitionId, ...args: Args) => Promise<Result>,
) {
  return operation(partitionScope(action), async ({ ctx }, { topic, partition }, ...args: Args) =>
    run(ctx, (await requirePartition(ctx, topic, partition)).id, ...args),
  );
}
