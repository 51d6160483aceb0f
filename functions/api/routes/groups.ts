import * as z from "zod";
import { announce, deleteGroup, requireSettled } from "../../../engine/groups/admin.ts";
import { describeGroup } from "../../../engine/groups/describe.ts";
import { type ResetTarget, resetOffsets } from "../../../engine/groups/reset.ts";
import { listVisible } from "../../../engine/service/visible.ts";
import { LogError } from "../../../shared/errors.ts";
import type { Context } from "../../../shared/ports/context.ts";
import { partitionsOf } from "../../../shared/protocol/groups/group.ts";
import type { PartitionId } from "../../../shared/protocol/head.ts";
import { allows, authorize, onGroup, onTopic, type Principal } from "../../../shared/protocol/scopes.ts";
import { partitionOf } from "../../../shared/protocol/topic.ts";
import { listGroups } from "../../../shared/store/table/groups.ts";
import { requirePartition, requireTopic } from "../../../shared/store/table/topics.ts";
import { parseTime } from "../../../shared/text/time.ts";
import { type Route, route } from "../http/route.ts";
import { natural, nextCursor, pagingQuery, topicName } from "../http/schemas.ts";
import { memberRoutes } from "./groups-members.ts";
import { groupDescription, groupPath, groupSummary, topicPartition } from "./groups-schemas.ts";

const tag = "Groups";

const administers = ({ group }: Readonly<{ group: string }>) => onGroup("admin", group);

const topicFilter = (caller: Principal) => (topic: string) => allows(caller, onTopic("describe", topic));

const targetForms = "must be earliest, latest, an offset, or an ISO 8601 time with a zone";

const resetTarget = z
  .union([z.enum(["earliest", "latest"]), natural, z.string().meta({ format: "date-time" })], { error: targetForms })
  .transform((input, ctx): ResetTarget => {
    if (typeof input === "number") return { offset: input };
    if (input === "earliest" || input === "latest") return input;
    const time = parseTime(input);
    if (time !== undefined) return { time };
    ctx.issues.push({ code: "custom", input, message: targetForms });
    return z.NEVER;
  });

/** A handler's error can quote a record, and `describe` never shows records. */
async function describeFor(ctx: Context, caller: Principal, name: string) {
  const group = await describeGroup(ctx, name, topicFilter(caller));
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
  { topic, partition }: Readonly<{ topic?: string; partition?: number }>,
): Promise<PartitionId[]> {
  if (topic === undefined) {
    if (partition !== undefined) throw new LogError("INVALID_REQUEST", "partition needs a topic beside it");
    const { topics } = (await requireSettled(ctx, group)).group;
    if (topics.every(({ name }) => allows(caller, onTopic("consume", name)))) return topics.flatMap(partitionsOf);
    throw new LogError("FORBIDDEN", "This needs the scope consume on every topic of the group; name one topic");
  }
  authorize(caller, onTopic("consume", topic));
  if (partition !== undefined) return [(await requirePartition(ctx, topic, partition)).id];
  const found = await requireTopic(ctx, topic);
  return Array.from({ length: found.partitionCount }, (_, at) => partitionOf(found, at));
}

export const groupRoutes: readonly Route[] = [
  route({
    method: "GET",
    path: "/v1/groups",
    operationId: "listGroups",
    tag,
    summary: "List the groups that the caller may describe",
    needs: "handler",
    query: pagingQuery,
    response: z.object({ groups: z.array(groupSummary.extend({ topics: z.array(z.string()) })), nextCursor }),
    async handle({ ctx, caller, query }) {
      const { items, nextCursor } = await listVisible(query, async (paging) => {
        const { groups, nextCursor } = await listGroups(ctx, paging);
        return { items: groups.filter(({ name }) => allows(caller, onGroup("describe", name))), nextCursor };
      });
      const groups = items.map(({ name, generation, paused, topics }) => ({
        name,
        generation,
        paused,
        topics: topics.map((topic) => topic.name).filter(topicFilter(caller)),
      }));
      return { groups, nextCursor };
    },
  }),
  route({
    method: "GET",
    path: "/v1/groups/{group}",
    operationId: "getGroup",
    tag,
    summary: "Describe a group, with its lag",
    description: "Topics that the caller may not describe are left out.",
    needs: ({ group }) => onGroup("describe", group),
    params: groupPath,
    response: groupDescription,
    handle: ({ ctx, caller, params }) => describeFor(ctx, caller, params.group),
  }),
  route({
    method: "PATCH",
    path: "/v1/groups/{group}",
    operationId: "alterGroup",
    tag,
    summary: "Pause or resume a group",
    description: "A paused group gets no records. Its members can still poll and commit.",
    audited: true,
    needs: administers,
    params: groupPath,
    body: z.strictObject({ paused: z.boolean() }),
    response: groupDescription,
    async handle({ ctx, caller, params, body }) {
      await announce(ctx, params.group, body);
      return describeFor(ctx, caller, params.group);
    },
  }),
  route({
    method: "DELETE",
    path: "/v1/groups/{group}",
    operationId: "deleteGroup",
    tag,
    summary: "Delete an empty group and its offsets",
    status: 204,
    audited: true,
    needs: administers,
    params: groupPath,
    handle: ({ ctx, params }) => deleteGroup(ctx, params.group),
  }),
  route({
    method: "POST",
    path: "/v1/groups/{group}/reset",
    operationId: "resetGroup",
    tag,
    summary: "Move a group's offsets",
    description:
      "Live members and push deliveries are fenced, and go on from there. Also needs `consume` on the topic.",
    audited: true,
    needs: administers,
    params: groupPath,
    body: z.strictObject({
      topic: topicName.optional().describe("By default all of the group's topics."),
      partition: natural.optional().describe("By default all of the topic's partitions."),
      to: resetTarget.describe(
        "A number is an offset. Outside the log it moves to the nearer end, unless it looks like an epoch time, which is refused.",
      ),
      dryRun: z.boolean().default(false),
    }),
    response: z.object({
      offsets: z.array(
        topicPartition.extend({
          offset: natural,
          previous: natural.nullable(),
          expired: z.boolean().describe("The log no longer reaches back as far as was asked."),
          clamped: z
            .enum(["start", "end"])
            .nullable()
            .describe("The end of the log that stands in for an offset or time beyond it."),
        }),
      ),
    }),
    async handle({ ctx, caller, params: { group }, body }) {
      const ids = await partitionsToReset(ctx, caller, group, body);
      return { offsets: await resetOffsets(ctx, { group, ids, to: body.to, dryRun: body.dryRun }) };
    },
  }),
  ...memberRoutes,
];
