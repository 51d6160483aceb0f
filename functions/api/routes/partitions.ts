import * as z from "zod";
import { describePartition, listSegments } from "../../../engine/admin/describe.ts";
import { deleteRecords, reassign, requestElection } from "../../../engine/admin/operations.ts";
import { offsetForEpoch, offsetForTime } from "../../../engine/leader/offsets.ts";
import { maintainNow } from "../../../engine/segments/maintenance.ts";
import { LogError, partitionOffline } from "../../../shared/errors.ts";
import type { Context } from "../../../shared/ports/context.ts";
import { type Action, onTopic } from "../../../shared/protocol/scopes.ts";
import { listEvents } from "../../../shared/store/table/history.ts";
import { requirePartition } from "../../../shared/store/table/topics.ts";
import { route } from "../http/route.ts";
import { brokerId, natural, nextCursor, pagingQuery, partitionPath, replicaList, time } from "../http/schemas.ts";
import { partitionState } from "./partition-state.ts";

type Path = z.output<typeof partitionPath>;

/** Leaves the answer time to reach the caller within the gateway's 29 s. */
const maintenanceBudgetMs = 20_000;

const onPartition = (action: Action, suffix: string) => ({
  path: `/v1/topics/{topic}/partitions/{partition}${suffix}`,
  tag: "Partitions",
  audited: action === "admin",
  params: partitionPath,
  needs: ({ topic }: Path) => onTopic(action, topic),
});

const idOf = async (ctx: Context, { topic, partition }: Path) => (await requirePartition(ctx, topic, partition)).id;

export const partitionRoutes = [
  route({
    method: "GET",
    ...onPartition("describe", ""),
    operationId: "getPartition",
    summary: "Describe a partition",
    response: partitionState,
    handle: async ({ ctx, params }) => describePartition(ctx, await idOf(ctx, params)),
  }),
  route({
    method: "GET",
    ...onPartition("describe", "/events"),
    operationId: "listEvents",
    summary: "List recent elections, ISR changes and repairs, newest first",
    query: pagingQuery,
    response: z.object({
      events: z.array(
        z.object({
          time: natural,
          type: z.string().meta({
            examples: ["election", "offline", "shrink", "expand", "reset", "reassign", "repair", "damage", "retention"],
          }),
          broker: brokerId.nullable(),
          leaderEpoch: natural,
          reason: z.string(),
        }),
      ),
      nextCursor,
    }),
    handle: async ({ ctx, params, query }) => listEvents(ctx, await idOf(ctx, params), query),
  }),
  route({
    method: "GET",
    ...onPartition("describe", "/offsets"),
    operationId: "findOffset",
    summary: "Find an offset by time, or where a leader epoch ends",
    query: z.object({
      timestamp: time.optional().describe("Gives the first record at or after this time."),
      leaderEpoch: natural.optional().describe("Gives the offset after this epoch's last record."),
    }),
    response: z.object({ offset: natural.nullable().describe("Null if there is none.") }),
    async handle({ ctx, params, query: { timestamp, leaderEpoch } }) {
      const id = await idOf(ctx, params);
      if (leaderEpoch === undefined && timestamp !== undefined)
        return { offset: await offsetForTime(ctx, id, timestamp) };
      if (timestamp === undefined && leaderEpoch !== undefined)
        return { offset: await offsetForEpoch(ctx, id, leaderEpoch) };
      throw new LogError("INVALID_REQUEST", "Give exactly one of the query parameters timestamp and leaderEpoch");
    },
  }),
  route({
    method: "GET",
    ...onPartition("describe", "/segments"),
    operationId: "listSegments",
    summary: "List a replica's sealed segments",
    query: pagingQuery.extend({ replica: brokerId.optional().describe("The leader unless set.") }),
    response: z.object({
      segments: z.array(
        z.object({
          baseOffset: natural,
          endOffset: natural,
          bytes: natural,
          key: z.string().describe("Of its `.log` file, relative to the broker's root."),
        }),
      ),
      nextCursor,
    }),
    handle: async ({ ctx, params, query: { replica, ...paging } }) =>
      listSegments(ctx, await idOf(ctx, params), replica, paging),
  }),
  route({
    method: "DELETE",
    ...onPartition("admin", "/records"),
    operationId: "deleteRecords",
    summary: "Delete the records before an offset",
    query: z.object({ before: natural.describe("At most the high watermark.") }),
    response: z.object({ logStartOffset: natural }),
    handle: async ({ ctx, params, query }) => deleteRecords(ctx, await idOf(ctx, params), query.before),
  }),
  route({
    method: "POST",
    ...onPartition("admin", "/election"),
    operationId: "electLeader",
    summary: "Elect a leader",
    body: z.strictObject({
      type: z
        .enum(["preferred", "unclean"])
        .describe("`preferred` loses nothing. `unclean` lets a replica that lacks records lead an offline partition."),
      dryRun: z.boolean().default(false).describe("Only count the records that would be lost."),
    }),
    response: partitionState.extend({ recordsLost: natural }),
    async handle({ ctx, params, body }) {
      const id = await idOf(ctx, params);
      const { recordsLost } = await requestElection(ctx, id, body);
      return { ...(await describePartition(ctx, id)), recordsLost };
    },
  }),
  route({
    method: "PUT",
    ...onPartition("admin", "/assignment"),
    operationId: "reassignPartition",
    summary: "Move a partition to other brokers",
    description: "The move goes on in the background until `targetReplicas` is null. A new target replaces it.",
    body: z.strictObject({ replicas: replicaList.min(1).describe("The preferred leader first.") }),
    response: partitionState,
    async handle({ ctx, params, body }) {
      const id = await idOf(ctx, params);
      await reassign(ctx, id, body.replicas);
      return describePartition(ctx, id);
    },
  }),
  route({
    method: "POST",
    ...onPartition("admin", "/maintenance"),
    operationId: "maintainPartition",
    summary: "Seal, and apply retention and compaction, now",
    body: z.strictObject({}),
    response: partitionState.extend({
      done: z.boolean().describe("False if time ran out or a replica kept failing; call again to go on."),
    }),
    async handle({ ctx, params }) {
      const { topic, id } = await requirePartition(ctx, params.topic, params.partition);
      const { done } = await maintainNow(ctx, topic, id.partition, maintenanceBudgetMs);
      const state = await describePartition(ctx, id);
      if (!done && state.leader === null) throw partitionOffline();
      return { ...state, done };
    },
  }),
];
