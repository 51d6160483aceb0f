import * as z from "zod";
import { labelOf, type TopicPartition } from "../../../engine/groups/commit.ts";
import { errorCodes, LogError } from "../../../shared/errors.ts";
import { assignorNames } from "../../../shared/protocol/groups/assignors.ts";
import { resetReasons } from "../../../shared/protocol/groups/cursor.ts";
import { groupLimits } from "../../../shared/protocol/groups/group.ts";
import { checkGroupName, unescapeGroupName } from "../../../shared/protocol/groups/name.ts";
import { natural, topicName } from "../http/schemas.ts";

export const groupName = z
  .string()
  .overwrite(unescapeGroupName)
  .check(({ value }) => checkGroupName(value))
  .meta({
    description: "Any name. Write other characters than letters, digits and `._-` as `~` and each UTF-8 byte in hex.",
    pattern: "^([A-Za-z0-9._-]|~[2-7][0-9A-F]|~[C-F][0-9A-F](~[89AB][0-9A-F])+)+$",
    examples: ["billing", "eu-1~2Fbilling"],
  });

export const memberId = z.string().min(1).max(255);

export const groupPath = z.object({ group: groupName });
export const memberPath = groupPath.extend({ memberId });

export const topicPartition = z.object({ topic: z.string(), partition: natural });

const fence = z.string().min(1).max(64);

export const sentOffset = z.strictObject({
  topic: topicName,
  partition: natural,
  offset: natural.describe("The next offset to read."),
  leaderEpoch: natural.optional().describe("As a poll gave it. With it, a truncation is always noticed."),
  fence: fence.optional().describe("As a poll gave it. With it, an offset from before a reset is always refused."),
});

export const onePerPartition = <Item extends z.ZodType<TopicPartition>>(item: Item) =>
  z
    .array(item)
    .max(2 * groupLimits.partitionsMax)
    .check(({ value }) => {
      const seen = new Set<string>();
      for (const label of value.map(labelOf)) {
        if (seen.has(label)) throw new LogError("INVALID_REQUEST", `The partition ${label} is listed twice`);
        seen.add(label);
      }
    });

/** Commits, positions and offsets. */
export const sentOffsets = onePerPartition(sentOffset);

export const position = topicPartition.extend({ offset: natural, leaderEpoch: natural, fence });

export const offsetReset = z.object({ reason: z.enum(resetReasons), from: natural.nullable(), offset: natural });

export const partitionProblem = topicPartition.extend({ code: z.enum(errorCodes), detail: z.string() });

export const groupSummary = z.object({
  name: z.string(),
  protocol: z.enum(["http", "kafka"]).describe("How members last joined it."),
  generation: natural,
  paused: z.boolean(),
});

const hiddenTopics = natural.describe("How many of its topics are left out, because the caller may not describe them.");
const deletedUnread = natural.describe("Offsets that were deleted before the group read them. They are not in `lag`.");

export const listedGroup = groupSummary.extend({
  topics: z.array(z.string()),
  status: z
    .object({
      push: z.boolean().describe("Its member is a push consumer."),
      members: natural,
      lag: natural,
      deletedUnread,
      failingPartitions: natural.describe("How many partitions' push delivery fails."),
      hiddenTopics,
    })
    .optional()
    .describe("With `status=true`."),
});

export const groupDescription = groupSummary.extend({
  hiddenTopics,
  assignor: z.enum([...assignorNames, "push"]).nullable(),
  kafka: z
    .object({ state: z.string(), protocolType: z.string(), assignor: z.string().nullable() })
    .optional()
    .describe("For a group that Kafka clients joined."),
  members: z.array(
    z.object({
      memberId: z.string(),
      instanceId: z.string().optional(),
      clientId: z.string().optional(),
      clientHost: z.string().optional(),
      topics: z.array(z.string()),
      assignment: z.array(topicPartition),
      sessionTimeoutMs: natural,
      expiresAt: natural,
    }),
  ),
  offsets: z.array(
    topicPartition.extend({
      offset: natural,
      committed: z.boolean().describe("When false, `offset` is the start of the log."),
      lag: natural,
      deletedUnread,
      highWatermark: natural,
      memberId: z.string().nullable(),
      lastReset: offsetReset.extend({ time: natural }).optional(),
      failure: z
        .object({ error: z.string(), attempts: natural, since: natural, retryAt: natural })
        .optional()
        .describe("Why push delivery waits at this offset."),
    }),
  ),
});
