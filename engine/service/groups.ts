import { mapLimited } from "../../shared/concurrency.ts";
import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import { partitionsOf } from "../../shared/protocol/groups/group.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import { allows, authorize, onGroup, onTopic, type Principal } from "../../shared/protocol/scopes.ts";
import { partitionOf } from "../../shared/protocol/topic.ts";
import * as store from "../../shared/store/table/groups.ts";
import type { Paging } from "../../shared/store/table/paging.ts";
import { requirePartition, requireTopic } from "../../shared/store/table/topics.ts";
import * as admin from "../groups/admin.ts";
import * as describe from "../groups/describe.ts";
import { type ResetTarget, resetOffsets } from "../groups/reset.ts";
import { type Call, groupScope, operation } from "./call.ts";
import { listVisible } from "./visible.ts";

/** Without a topic it covers all of the group's topics, and without a partition all of the topic's. */
export type GroupReset = Readonly<{ topic?: string; partition?: number; to: ResetTarget; dryRun: boolean }>;

const topicFilter = (caller: Principal) => (topic: string) => allows(caller, onTopic("describe", topic));

/** The groups that the caller may describe, each with those of its topics that the caller may describe. */
export async function listGroups({ ctx, caller }: Call, first: Paging) {
  const { items, nextCursor } = await listVisible(first, async (paging) => {
    const { groups, nextCursor } = await store.listGroups(ctx, paging);
    return { items: groups.filter(({ name }) => allows(caller, onGroup("describe", name))), nextCursor };
  });
  const groups = items.map((group) => ({
    ...describe.summaryOf(group),
    topics: group.topics.map((topic) => topic.name).filter(topicFilter(caller)),
  }));
  return { groups, nextCursor };
}

/** A group's status takes two reads for each of its partitions. */
const statusesPerPageMax = 10;
const statusesAtOnce = 4;

/** The same list in shorter pages, with each group's lag and members. */
export async function listGroupsWithStatus(call: Call, { limit, cursor }: Paging) {
  const { groups, nextCursor } = await listGroups(call, { limit: Math.min(limit, statusesPerPageMax), cursor });
  const found = await mapLimited(groups, statusesAtOnce, async (group) => {
    try {
      const described = await describeFor(call.ctx, call.caller, group.name);
      // A Kafka group stores a topic only from its first commit.
      const topics = [...new Set([...group.topics, ...described.offsets.map(({ topic }) => topic)])].sort();
      return [{ ...group, topics, status: describe.statusOf(described) }];
    } catch (error) {
      // It has been deleted since it was listed.
      if (error instanceof LogError && error.code === "UNKNOWN_GROUP") return [];
      throw error;
    }
  });
  return { groups: found.flat(), nextCursor };
}

export const describeGroup = operation(groupScope("describe"), ({ ctx, caller }, { group }) =>
  describeFor(ctx, caller, group),
);

export const alterGroup = operation(
  groupScope("admin"),
  async ({ ctx, caller }, { group }, changes: Readonly<{ paused: boolean }>) => {
    await admin.announce(ctx, group, changes);
    return describeFor(ctx, caller, group);
  },
);

export const deleteGroup = operation(groupScope("admin"), ({ ctx }, { group }) => admin.deleteGroup(ctx, group));

/** Also needs `consume` on the topics. */
export const resetGroup = operation(groupScope("admin"), async ({ ctx, caller }, { group }, reset: GroupReset) => {
  const ids = await partitionsToReset(ctx, caller, group, reset);
  return resetOffsets(ctx, { group, ids, to: reset.to, dryRun: reset.dryRun });
});

/** A handler's error can quote a record, and `describe` never shows records. */
async function describeFor(ctx: Context, caller: Principal, name: string) {
  const group = await describe.describeGroup(ctx, name, topicFilter(caller));
  const offsets = group.offsets.map((offset) => {
    if (!offset.failure || allows(caller, onTopic("consume", offset.topic))) return offset;
    return { ...offset, failure: { ...offset.failure, error: "Seeing this error needs consume on the topic" } };
  });
  return { ...group, offsets };
}

async function partitionsToReset(
  ctx: Context,
  caller: Principal,
  group: string,
  { topic, partition }: GroupReset,
): Promise<PartitionId[]> {
  if (topic === undefined) {
    if (partition !== undefined) throw new LogError("INVALID_REQUEST", "partition needs a topic beside it");
    const { topics } = (await admin.requireSettled(ctx, group)).group;
    if (topics.every(({ name }) => allows(caller, onTopic("consume", name)))) return topics.flatMap(partitionsOf);
    throw new LogError("FORBIDDEN", "This needs the scope consume on every topic of the group; name one topic");
  }
  authorize(caller, onTopic("consume", topic));
  if (partition !== undefined) return [(await requirePartition(ctx, topic, partition)).id];
  const found = await requireTopic(ctx, topic);
  return Array.from({ length: found.partitionCount }, (_, at) => partitionOf(found, at));
}
