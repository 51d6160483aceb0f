import * as z from "zod";
import * as service from "../../../engine/service/partitions.ts";
import { LogError } from "../../../shared/errors.ts";
import { route } from "../http/route.ts";
import { brokerId, natural, nextCursor, pagingQuery, partitionPath, replicaList, time } from "../http/schemas.ts";
import { partitionState } from "./partition-state.ts";

/** Leaves the answer time to reach the caller within API Gateway's 29 seconds. */
const maintenanceBudgetMs = 20_000;

const onPartition = (suffix: string) => ({
  path: `/v1/topics/{topic}/partitions/{partition}${suffix}`,
  tag: "Partitions",
  params: partitionPath,
});

export const partitionRoutes = [
  route({
    method: "GET",
    ...onPartition(""),
    operationId: "getPartition",
    summary: "Describe a partition",
    response: partitionState,
    needs: service.describePartition.needs,
    handle: (call) => service.describePartition(call, call.params),
  }),
  route({
    method: "GET",
    ...onPartition("/events"),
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
    needs: service.listEvents.needs,
    handle: (call) => service.listEvents(call, call.params, call.query),
  }),
  route({
    method: "GET",
    ...onPartition("/offsets"),
    operationId: "findOffset",
    summary: "Find an offset by time, or where a leader epoch ends",
    query: z.object({
      timestamp: time.optional().describe("Gives the first record at or after this time."),
      leaderEpoch: natural.optional().describe("Gives the offset after this epoch's last record."),
    }),
    response: z.object({ offset: natural.nullable().describe("Null if there is none.") }),
    needs: service.offsetForTime.needs,
    async handle({ params, query: { timestamp, leaderEpoch }, ...call }) {
      if (leaderEpoch === undefined && timestamp !== undefined)
        return { offset: await service.offsetForTime(call, params, timestamp) };
      if (timestamp === undefined && leaderEpoch !== undefined)
        return { offset: await service.offsetForEpoch(call, params, leaderEpoch) };
      throw new LogError("INVALID_REQUEST", "Give exactly one of the query parameters timestamp and leaderEpoch");
    },
  }),
  route({
    method: "GET",
    ...onPartition("/segments"),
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
    needs: service.listSegments.needs,
    handle: (call) => service.listSegments(call, call.params, call.query.replica, call.query),
  }),
  route({
    method: "DELETE",
    ...onPartition("/records"),
    audited: true,
    operationId: "deleteRecords",
    summary: "Delete the records before an offset",
    query: z.object({ before: natural.describe("At most the high watermark.") }),
    response: z.object({ logStartOffset: natural }),
    needs: service.deleteRecords.needs,
    handle: (call) => service.deleteRecords(call, call.params, call.query.before),
  }),
  route({
    method: "POST",
    ...onPartition("/election"),
    audited: true,
    operationId: "electLeader",
    summary: "Elect a leader",
    body: z.strictObject({
      type: z
        .enum(["preferred", "unclean"])
        .describe("`preferred` loses nothing. `unclean` lets a replica that lacks records lead an offline partition."),
      dryRun: z.boolean().default(false).describe("Only count the records that would be lost."),
    }),
    response: partitionState.extend({ recordsLost: natural }),
    needs: service.electLeader.needs,
    handle: (call) => service.electLeader(call, call.params, call.body),
  }),
  route({
    method: "PUT",
    ...onPartition("/assignment"),
    audited: true,
    operationId: "reassignPartition",
    summary: "Move a partition to other brokers",
    description: "The move goes on in the background until `targetReplicas` is null. A new target replaces it.",
    body: z.strictObject({ replicas: replicaList.min(1).describe("The preferred leader first.") }),
    response: partitionState,
    needs: service.reassignPartition.needs,
    handle: (call) => service.reassignPartition(call, call.params, call.body.replicas),
  }),
  route({
    method: "POST",
    ...onPartition("/maintenance"),
    audited: true,
    operationId: "maintainPartition",
    summary: "Seal, and apply retention and compaction, now",
    body: z.strictObject({}),
    response: partitionState.extend({
      done: z.boolean().describe("False if time ran out or a replica kept failing; call again to go on."),
    }),
    needs: service.maintainPartition.needs,
    handle: (call) => service.maintainPartition(call, call.params, maintenanceBudgetMs),
  }),
];
