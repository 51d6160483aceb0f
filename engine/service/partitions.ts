import { partitionOffline } from "../../shared/errors.ts";
import type { BrokerId } from "../../shared/protocol/head.ts";
import { allows, onTopic } from "../../shared/protocol/scopes.ts";
import { checkBrokerIsKnown } from "../../shared/store/table/brokers.ts";
import * as history from "../../shared/store/table/history.ts";
import type { Paging } from "../../shared/store/table/paging.ts";
import { requirePartition } from "../../shared/store/table/topics.ts";
import * as describe from "../admin/describe.ts";
import * as admin from "../admin/operations.ts";
import * as offsets from "../leader/offsets.ts";
import { maintainNow } from "../segments/maintenance.ts";
import { type Call, operation, partitionOperation, partitionScope } from "./call.ts";
import { listVisible } from "./visible.ts";

export const describePartition = partitionOperation("describe", describe.describePartition);
export const listEvents = partitionOperation("describe", history.listEvents);
export const listSegments = partitionOperation("describe", describe.listSegments);
export const offsetForTime = partitionOperation("describe", offsets.offsetForTime);
export const offsetForEpoch = partitionOperation("describe", offsets.offsetForEpoch);
export const findOffset = partitionOperation("describe", offsets.findOffset);
export const findEpochEnd = partitionOperation("describe", offsets.findEpochEnd);
export const describeReplica = partitionOperation("describe", describe.describeReplica);
export const describeReassignment = partitionOperation("describe", describe.describeReassignment);
export const deleteRecords = partitionOperation("admin", admin.deleteRecords);

export const electLeader = partitionOperation("admin", async (ctx, id, request: admin.ElectionRequest) => {
  const { recordsLost } = await admin.requestElection(ctx, id, request);
  return { ...(await describe.describePartition(ctx, id)), recordsLost };
});

export const reassignPartition = partitionOperation("admin", async (ctx, id, replicas: readonly BrokerId[]) => {
  await admin.reassign(ctx, id, replicas);
  return describe.describePartition(ctx, id);
});

export const maintainPartition = operation(partitionScope("admin"), async ({ ctx }, target, budgetMs: number) => {
  const { topic, id } = await requirePartition(ctx, target.topic, target.partition);
  const { done } = await maintainNow(ctx, topic, id.partition, budgetMs);
  const state = await describe.describePartition(ctx, id);
  if (!done && state.leader === null) throw partitionOffline();
  return { ...state, done };
});

/** The partitions that the caller may describe, across topics. */
export async function listPartitions({ ctx, caller }: Call, filter: describe.PartitionFilter, first: Paging) {
  if (allows(caller, onTopic("describe", "*"))) return describe.listPartitions(ctx, filter, first);
  const { health, broker } = filter;
  if (broker !== undefined) checkBrokerIsKnown(ctx, broker);
  // The broker is matched here, or a cursor could stop at a hidden partition that is not on it.
  const { items, nextCursor } = await listVisible(first, async (paging) => {
    const { partitions, nextCursor } = await describe.listPartitions(ctx, { health }, paging);
    const items = partitions.filter(
      ({ topic, replicas }) =>
        allows(caller, onTopic("describe", topic)) &&
        (broker === undefined || replicas.some((replica) => replica.broker === broker)),
    );
    return { items, nextCursor };
  });
  return { partitions: items, nextCursor };
}
