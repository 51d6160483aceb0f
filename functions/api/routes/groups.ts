import * as z from "zod";
import type { ResetTarget } from "../../../engine/groups/reset.ts";
import * as service from "../../../engine/service/groups.ts";
import { parseTime } from "../../../shared/text/time.ts";
import { type Route, route } from "../http/route.ts";
import { natural, nextCursor, pagingQuery, topicName } from "../http/schemas.ts";
import { memberRoutes } from "./groups-members.ts";
import { groupDescription, groupPath, listedGroup, topicPartition } from "./groups-schemas.ts";

const tag = "Groups";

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

export const groupRoutes: readonly Route[] = [
  route({
    method: "GET",
    path: "/v1/groups",
    operationId: "listGroups",
    tag,
    summary: "List the groups that the caller may describe",
    needs: "anyKey",
    query: pagingQuery.extend({
      status: z.boolean().default(false).describe("Add each group's lag and members. Pages are then short."),
    }),
    response: z.object({ groups: z.array(listedGroup), nextCursor }),
    handle: ({ query: { status, ...paging }, ...call }) =>
      status ? service.listGroupsWithStatus(call, paging) : service.listGroups(call, paging),
  }),
  route({
    method: "GET",
    path: "/v1/groups/{group}",
    operationId: "getGroup",
    tag,
    summary: "Describe a group, with its lag",
    description: "Topics that the caller may not describe are left out.",
    needs: service.describeGroup.needs,
    params: groupPath,
    response: groupDescription,
    handle: (call) => service.describeGroup(call, call.params),
  }),
  route({
    method: "PATCH",
    path: "/v1/groups/{group}",
    operationId: "alterGroup",
    tag,
    summary: "Pause or resume a group",
    description: "A paused group gets no records. Its members can still poll and commit.",
    audited: true,
    needs: service.alterGroup.needs,
    params: groupPath,
    body: z.strictObject({ paused: z.boolean() }),
    response: groupDescription,
    handle: (call) => service.alterGroup(call, call.params, call.body),
  }),
  route({
    method: "DELETE",
    path: "/v1/groups/{group}",
    operationId: "deleteGroup",
    tag,
    summary: "Delete an empty group and its offsets",
    status: 204,
    audited: true,
    needs: service.deleteGroup.needs,
    params: groupPath,
    handle: (call) => service.deleteGroup(call, call.params),
  }),
  route({
    method: "POST",
    path: "/v1/groups/{group}/reset",
    operationId: "resetGroup",
    tag,
    summary: "Move a group's offsets",
    description:
      "Live members and push deliveries are fenced, and go on from there. Kafka clients must be stopped first. Also needs `consume` on the topic.",
    audited: true,
    needs: service.resetGroup.needs,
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
    handle: async (call) => ({ offsets: await service.resetGroup(call, call.params, call.body) }),
  }),
  ...memberRoutes,
];
