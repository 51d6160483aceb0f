import * as z from "zod";
import {
  alterTopic,
  createTopic,
  deleteTopic,
  describeTopic,
  listTopics,
  type TopicDescription,
} from "../../../engine/service/topics.ts";
import { limits } from "../../../shared/limits.ts";
import type { Topic } from "../../../shared/protocol/topic.ts";
import { defaultConfig } from "../../../shared/protocol/topic-config.ts";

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
  id: z.string().describe("Tells a re-created topic from an earlier one of that name."),
  createdAt: natural,
  partitionCount: natural,
  replicationFactor: natural,
  config: z.record(z.string(), z.union([z.number(), z.boolean(), z.string()])).meta({ examples: [defaultConfig(3)] }),
});

const topicDetail = topicSummary.extend({ partitions: z.array(partitionState) }).meta({ id: "Topic" });

function summaryOf({ name, id, createdAt, partitionCount, replicationFactor, config }: Topic) {
  return { name, id, createdAt, partitionCount, replicationFactor, config };
}

const detailOf = ({ topic, partitions }: TopicDescription) => ({ ...summaryOf(topic), partitions });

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
    async handle(call) {
      const { name, ...settings } = call.body;
      call.addToLog({ topic: name });
      return detailOf(await createTopic(call, { topic: name }, settings));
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
    needs: "anyKey",
    async handle(call) {
      const { items, nextCursor } = await listTopics(call, call.query);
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
    needs: describeTopic.needs,
    handle: async (call) => detailOf(await describeTopic(call, call.params)),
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
    needs: alterTopic.needs,
    handle: async (call) => detailOf(await alterTopic(call, call.params, call.body)),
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
    needs: deleteTopic.needs,
    handle: (call) => deleteTopic(call, call.params),
  }),
];
