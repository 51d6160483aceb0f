import * as service from "../../engine/service/topics.ts";
import { LogError } from "../../shared/errors.ts";
import { CreatePartitions, CreateTopics, DeleteTopics } from "../../shared/kafka/wire/apis.ts";
import type { RequestOf } from "../../shared/kafka/wire/schema.ts";
import { limits } from "../../shared/limits.ts";
import { checkReplicaList } from "../../shared/protocol/placement.ts";
import { type GatewayCall, handler, serviceCall } from "../context.ts";
import { KafkaError, withStatus } from "../errors.ts";
import { type ItemOf, mapTopics } from "./shapes.ts";
import { describeSettings, engineSettings, recordBytesMax } from "./topic-settings.ts";

type Creatable = ItemOf<RequestOf<typeof CreateTopics>, "topics">;

const replicationFactorDefault = 3;

export function topicDefaults({ ctx }: GatewayCall) {
  const replicationFactor = Math.min(replicationFactorDefault, ctx.engine.brokers.size);
  return { partitions: ctx.defaultPartitions, replicationFactor };
}

export const createTopics = handler(CreateTopics, async (request, call) => ({
  topics: await answerEach(request.topics, async (given) => {
    const [target, settings] = [
      { topic: given.name },
      { ...layoutOf(given, call), config: engineSettings(given.configs), recordBytesMax },
    ];
    const topic = request.validateOnly
      ? await service.checkNewTopic(serviceCall(call), target, settings)
      : (await service.createTopic(serviceCall(call), target, settings)).topic;
    if (!request.validateOnly) call.ctx.audit(call, "createTopic", target);
    const { partitionCount: numPartitions, replicationFactor } = topic;
    return { numPartitions, replicationFactor, configs: describeSettings(topic) };
  }),
}));

export const createPartitions = handler(CreatePartitions, async (request, call) => ({
  results: await answerEach(request.topics, async ({ name, count, assignments }) => {
    const target = { topic: name };
    const topic = await service.getTopicToAlter(serviceCall(call), target);
    checkCount(count, topic.partitionCount + 1);
    const assignment = assignments?.map(({ brokerIds }) => brokerIds);
    if (assignment) checkAssignment(call, assignment, count - topic.partitionCount, topic.replicationFactor);
    if (request.validateOnly) return {};
    await service.alterTopic(serviceCall(call), target, { partitions: count, assignment });
    call.ctx.audit(call, "alterTopic", target);
    return {};
  }),
}));

export const deleteTopics = handler(DeleteTopics, async ({ topicNames }, call) => ({
  responses: await answerEach(
    topicNames.map((name) => ({ name })),
    async ({ name: topic }) => {
      await service.deleteTopic(serviceCall(call), { topic });
      call.ctx.audit(call, "deleteTopic", { topic });
      return {};
    },
  ),
}));

/** As in Kafka, a topic that is named twice is refused, and answered once. */
function answerEach<T extends Readonly<{ name: string }>, Result extends object>(
  topics: readonly T[],
  work: (topic: T) => Promise<Result>,
) {
  const byName = new Map<string, T | undefined>();
  for (const topic of topics) byName.set(topic.name, byName.has(topic.name) ? undefined : topic);
  return mapTopics([...byName], async ([name, topic]) => ({
    name,
    ...(await withStatus(() => {
      if (!topic) throw new KafkaError("INVALID_REQUEST", "The request names this topic more than once");
      return work(topic);
    })),
  }));
}

function layoutOf({ numPartitions, replicationFactor, assignments }: Creatable, call: GatewayCall) {
  if (assignments.length === 0) {
    const defaults = topicDefaults(call);
    return {
      partitions: numPartitions === -1 ? defaults.partitions : checkCount(numPartitions, 1),
      replicationFactor: replicationFactor === -1 ? defaults.replicationFactor : replicationFactor,
    };
  }
  if (numPartitions !== -1 || replicationFactor !== -1) {
    throw new KafkaError("INVALID_REQUEST", "With an assignment, partitions and the replication factor must be -1");
  }
  checkCount(assignments.length, 1);
  const sorted = assignments.toSorted((a, b) => a.partitionIndex - b.partitionIndex);
  if (sorted.some(({ partitionIndex }, index) => partitionIndex !== index)) {
    throw badAssignment("The assignment's partitions must count up from 0");
  }
  const assignment = sorted.map(({ brokerIds }) => brokerIds);
  checkAssignment(call, assignment, assignment.length, assignment[0]?.length);
  return { assignment };
}

function checkCount(count: number, least: number): number {
  const most = limits.partitionsPerTopicMax;
  if (count >= least && count <= most) return count;
  throw new KafkaError("INVALID_PARTITIONS", `The number of partitions must be from ${least} to ${most}, not ${count}`);
}

function checkAssignment(call: GatewayCall, lists: readonly (readonly number[])[], count: number, replicas?: number) {
  if (lists.length !== count) throw badAssignment(`The assignment lists ${lists.length} partitions, not ${count}`);
  for (const list of lists) {
    checkReplicas(call, list);
    if (list.length !== replicas) throw badAssignment(`Each partition needs ${replicas} replicas, not ${list.length}`);
  }
}

export function checkReplicas({ ctx }: GatewayCall, replicas: readonly number[]): void {
  try {
    checkReplicaList(ctx.engine.brokers.keys(), replicas);
  } catch (error) {
    throw error instanceof LogError ? badAssignment(error.message) : error;
  }
}

const badAssignment = (detail: string) => new KafkaError("INVALID_REPLICA_ASSIGNMENT", detail);
