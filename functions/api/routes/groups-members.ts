import * as z from "zod";
import type { TopicPartition } from "../../../engine/groups/commit.ts";
import { commitOffsets, joinGroup, leaveGroup, pollGroup } from "../../../engine/service/members.ts";
import { limits } from "../../../shared/limits.ts";
import { assignorNames } from "../../../shared/protocol/groups/assignors.ts";
import { groupLimits, resetPolicies } from "../../../shared/protocol/groups/group.ts";
import { responseWeightMax } from "../http/limits.ts";
import { type Route, route } from "../http/route.ts";
import { encoding, fetchedRecord, isolation, natural, topicName, waitMs } from "../http/schemas.ts";
import { RecordList } from "../records/record-list.ts";
import {
  groupPath,
  memberId,
  memberPath,
  offsetReset,
  partitionProblem,
  position,
  sentOffsets,
  topicPartition,
} from "./groups-schemas.ts";

const tag = "Groups";

/** More than a partition's entries in `assignment`, `positions` and `consumed` weigh, beside its topic's name. */
const partitionFrameWeight = 340;

/** What the response limit leaves for fields around the records. */
const fieldsWeightFree = 200_000;

/** Leaves room for a long assignment. No byte of a record weighs more than two. */
function recordBytesBeside(assignment: readonly TopicPartition[]): number | undefined {
  const weight = assignment.reduce((sum, { topic }) => sum + partitionFrameWeight + 3 * topic.length, 0);
  return weight <= fieldsWeightFree ? undefined : Math.max(1, (responseWeightMax - weight) / 2);
}

export const memberRoutes: readonly Route[] = [
  route({
    method: "POST",
    path: "/v1/groups/{group}/members",
    operationId: "joinGroup",
    tag,
    summary: "Join a group",
    description: "The first member creates the group. Also needs `consume` on every topic.",
    status: 201,
    needs: joinGroup.needs,
    params: groupPath,
    body: z.strictObject({
      topics: z.array(topicName).min(1).max(groupLimits.topicsMax),
      assignor: z.enum(assignorNames).optional().describe("By default that of the other members, or `sticky`."),
      sessionTimeoutMs: z
        .int()
        .min(groupLimits.sessionTimeoutMsMin)
        .max(groupLimits.sessionTimeoutMsMax)
        .default(45_000),
      reset: z
        .enum(resetPolicies)
        .default("earliest")
        .describe("Where to start in a new topic, and where to go on when a position is no longer in the log."),
      instanceId: z
        .string()
        .regex(/^[A-Za-z0-9._-]{1,128}$/, "must be 1 to 128 letters, digits, dots, underscores or hyphens")
        .optional()
        .describe("Takes the place of an earlier member with the same, which then gets FENCED_INSTANCE_ID."),
    }),
    response: z.object({ memberId: z.string() }),
    handle: async (call) => ({ memberId: await joinGroup(call, call.params, call.body) }),
  }),
  route({
    method: "POST",
    path: "/v1/groups/{group}/members/{memberId}/poll",
    operationId: "pollGroup",
    tag,
    summary: "Commit, renew the session and read",
    description:
      "Reads each assigned partition from `positions` if given, else from the committed offset. " +
      "The `positions` of the answer can be sent back as either. Also needs `consume` on the member's topics.",
    needs: pollGroup.needs,
    params: memberPath,
    query: z.object({ encoding }),
    body: z
      .strictObject({
        commit: sentOffsets.default([]),
        positions: sentOffsets.default([]),
        maxRecords: natural
          .max(limits.recordsPerRequestMax)
          .default(500)
          .describe("With 0 the poll only commits and renews the session, and gives up no partition."),
        waitMs,
        isolation,
      })
      .prefault({}),
    response: z.object({
      generation: natural,
      paused: z.boolean(),
      assignment: z.array(topicPartition),
      records: z.array(fetchedRecord.extend(topicPartition.shape)),
      positions: z.array(position),
      consumed: z
        .array(position.extend({ from: natural }))
        .describe("How far this poll moved in each partition, in the form of a transaction's `offsets`."),
      resets: z
        .array(topicPartition.extend(offsetReset.shape))
        .describe("Positions that moved by other means than reading."),
      rejected: z.array(topicPartition).describe("Commits not made: the partition has moved, or has been reset."),
      unavailable: z.array(partitionProblem).describe("Partitions that could not be read this time."),
    }),
    async handle({ params, query, body, ...call }) {
      const { records, ...fields } = await pollGroup(call, params, {
        ...body,
        openSink: (assignment) =>
          new RecordList(query.encoding, { maxRecords: body.maxRecords, maxBytes: recordBytesBeside(assignment) }),
      });
      return records.toResponse(fields);
    },
  }),
  route({
    method: "DELETE",
    path: "/v1/groups/{group}/members/{memberId}",
    operationId: "leaveGroup",
    tag,
    summary: "Leave a group",
    description:
      "The member's partitions pass to the others at once. Also needs `consume` on the member's topics. " +
      "A Kafka client's member can be removed too, which starts a rebalance.",
    status: 204,
    needs: leaveGroup.needs,
    params: memberPath,
    handle: (call) => leaveGroup(call, call.params),
  }),
  route({
    method: "PUT",
    path: "/v1/groups/{group}/offsets",
    operationId: "commitOffsets",
    tag,
    summary: "Commit offsets",
    description:
      "A member commits partitions that it owns. Without `memberId` the group must have no members. " +
      "Also needs `consume` on the topics.",
    needs: commitOffsets.needs,
    params: groupPath,
    body: z.strictObject({ memberId: memberId.optional(), offsets: sentOffsets.min(1) }),
    response: z.object({ offsets: z.array(topicPartition.extend({ offset: natural })) }),
    async handle({ params, body: { memberId, offsets }, ...call }) {
      await commitOffsets(call, { ...params, memberId }, offsets);
      return { offsets: offsets.map(({ topic, partition, offset }) => ({ topic, partition, offset })) };
    },
  }),
];
