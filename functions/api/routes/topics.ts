import * as z from "zod";
import { describePartitions } from "../../../engine/admin/describe.ts";
import { alterTopic, createTopic, deleteTopic } from "../../../engine/admin/topics.ts";
import { listVisible } from "../../../engine/service/visible.ts";
import { type ErrorCode, LogError } from "../../../shared/errors.ts";
import { limits } from "../../../shared/limits.ts";
import type { Context } from "../../../shared/ports/context.ts";
import { allows, authorize, onTopic, type Principal } from "../../../shared/protocol/scopes.ts";
import type { Topic } from "../../../shared/protocol/topic.ts";
import { defaultConfig } from "../../../shared/protocol/topic-config.ts";
import { refuseIfFrozen } from "../../../shared/store/table/restore-guard.ts";
import { listTopics, requireTopic } from "../../../shared/store/table/topics.ts";
import { route } from "../http/route.ts";
import { natural, nextCursor, pagingQuery, replicaList, topicName, topicPath } from "../http/schemas.ts";
import { partitionState } from "./partition-state.ts";

const tag = "Topics";
const partitionCount = z.int().min(1).max(limits.partitionsPerTopicMax);

/** Passed on untouched, so that `resolveConfig` can refuse any name, even `__proto__`. */
const givenConfig = z
  .unknown()
  .refine((value) => typeof value === "object" && value !== null && !Array.isArray(value), "must be an object")
  .transform((value) => value as Record<string, unknown>)
  .meta({
    type: "object",
    propertyNames: { enum: Object.keys(defaultConfig(3)) },
    description: "Kafka's names, with JSON values or strings. Null puts a setting back to its default.",
  });

const topicSummary = z.object({
  name: z.string(),
  id: z.string().describe("Tells a re-created topic from its namesake."),
  createdAt: natural,
  partitionCount: natural,
  replicationFactor: natural,
  config: z.record(z.string(), z.union([z.number(), z.boolean(), z.string()])).meta({ examples: [defaultConfig(3)] }),
});

const topicDetail = topicSummary.extend({ partitions: z.array(partitionState) }).meta({ id: "Topic" });

function summaryOf({ name, id, createdAt, partitionCount, replicationFactor, config }: Topic) {
  return { name, id, createdAt, partitionCount, replicationFactor, config };
}

async function detailOf(ctx: Context, topic: Topic) {
  return { ...summaryOf(topic), partitions: await describePartitions(ctx, topic) };
}

/** The refusals of a creation that may be about the topic which already holds the name. */
const aboutHolder: readonly ErrorCode[] = ["TOPIC_ALREADY_EXISTS", "REQUEST_TIMED_OUT", "UNKNOWN_TOPIC_OR_PARTITION"];

/** `a.b` collides with `a_b`, and a caller who may create one need not be allowed to see the other. */
function withoutHiddenTopic(error: unknown, caller: Principal, name: string): unknown {
  if (!(error instanceof LogError && aboutHolder.includes(error.code))) return error;
  const collides = (word: string) => word.replaceAll(".", "_") === name.replaceAll(".", "_");
  const named = error.message.split(/[^\w.-]+/).filter(collides);
  if (named.every((topic) => allows(caller, onTopic("describe", topic)))) return error;
  return new LogError("TOPIC_ALREADY_EXISTS", `the name ${name} is taken: names may not differ by . and _ alone`);
}

export const topicRoutes = [
  route({
    method: "POST",
    path: "/v1/topics",
    operationId: "createTopic",
    tag,
    summary: "Create a topic",
    status: 201,
    audited: true,
    body: z.strictObject({
      name: topicName,
      partitions: partitionCount.optional().describe("1 unless set, or given by `assignment`."),
      replicationFactor: z.int().optional().describe("3 unless set, or given by `assignment`."),
      config: givenConfig.optional(),
      assignment: z
        .array(replicaList)
        .min(1)
        .max(limits.partitionsPerTopicMax)
        .optional()
        .describe("Each partition's brokers, leader first."),
    }),
    response: topicDetail,
    needs: "someAdmin",
    async handle({ ctx, caller, body, addToLog }) {
      authorize(caller, onTopic("admin", body.name));
      addToLog({ topic: body.name });
      const topic = await createTopic(ctx, body).catch((error: unknown) => {
        throw withoutHiddenTopic(error, caller, body.name);
      });
      return detailOf(ctx, topic);
    },
  }),
  route({
    method: "GET",
    path: "/v1/topics",
    operationId: "listTopics",
    tag,
    summary: "List the topics that the caller may describe",
    query: pagingQuery,
    response: z.object({ topics: z.array(topicSummary), nextCursor }),
    needs: "handler",
    async handle({ ctx, caller, query }) {
      const { items, nextCursor } = await listVisible(query, async (paging) => {
        await refuseIfFrozen(ctx);
        const { topics, nextCursor } = await listTopics(ctx, paging);
        return { items: topics.filter(({ name }) => allows(caller, onTopic("describe", name))), nextCursor };
      });
      return { topics: items.map(summaryOf), nextCursor };
    },
  }),
  route({
    method: "GET",
    path: "/v1/topics/{topic}",
    operationId: "getTopic",
    tag,
    summary: "Describe a topic and its partitions",
    params: topicPath,
    response: topicDetail,
    needs: ({ topic }) => onTopic("describe", topic),
    handle: async ({ ctx, params }) => detailOf(ctx, await requireTopic(ctx, params.topic)),
  }),
  route({
    method: "PATCH",
    path: "/v1/topics/{topic}",
    operationId: "alterTopic",
    tag,
    summary: "Add partitions or change config",
    audited: true,
    params: topicPath,
    body: z.strictObject({
      partitions: partitionCount.optional().describe("The new total. Keys are placed by it from then on."),
      config: givenConfig.optional(),
    }),
    response: topicDetail,
    needs: ({ topic }) => onTopic("admin", topic),
    handle: async ({ ctx, params, body }) => detailOf(ctx, await alterTopic(ctx, params.topic, body)),
  }),
  route({
    method: "DELETE",
    path: "/v1/topics/{topic}",
    operationId: "deleteTopic",
    tag,
    summary: "Delete a topic and its records",
    status: 204,
    audited: true,
    params: topicPath,
    needs: ({ topic }) => onTopic("admin", topic),
    handle: ({ ctx, params }) => deleteTopic(ctx, params.topic),
  }),
];
