import { createHash } from "node:crypto";
import { brokersOutOfService } from "../../engine/service/brokers.ts";
import { allVisibleTopics, createTopic, getTopic, headsOfTopic } from "../../engine/service/topics.ts";
import { asLogError, type LogError } from "../../shared/errors.ts";
import { Metadata } from "../../shared/kafka/wire/apis.ts";
import { errorCodes } from "../../shared/kafka/wire/error-codes.ts";
import { type RequestOf, type ResponseOf, zeroUuid } from "../../shared/kafka/wire/schema.ts";
import { assignedTo, type BrokerId, type Head } from "../../shared/protocol/head.ts";
import { checkTopicName, type Topic } from "../../shared/protocol/topic.ts";
import { controllerOf, type GatewayCall, handler, nodesOf, serviceCall } from "../context.ts";
import { errorCodeOf } from "../errors.ts";
import { CloseConnection } from "../handler.ts";
import { clusterOperations, notAsked, topicOperations } from "./authorized-operations.ts";
import { type ItemOf, mapTopics } from "./shapes.ts";
import { topicDefaults } from "./topics.ts";

type Request = RequestOf<typeof Metadata>;
type TopicAnswer = ItemOf<ResponseOf<typeof Metadata>, "topics">;

/** The client is told to ask again for the rest. */
const creationsPerRequestMax = 100;

/** Offsets are in the table. Programs that take this topic for granted get an empty one when they ask for it. */
const offsetsTopic = "__consumer_offsets";

export const metadata = handler(
  Metadata,
  async (request, call) => {
    call.startNext();
    const [topics, outOfService] = await Promise.all([
      findTopics(request, call),
      brokersOutOfService(serviceCall(call)),
    ]);
    return {
      brokers: nodesOf(call),
      clusterId: call.ctx.clusterId,
      controllerId: controllerOf(call),
      topics: await mapTopics(topics, async (topic) =>
        "config" in topic ? describe(topic, outOfService, request, call) : topic,
      ),
      clusterAuthorizedOperations: request.includeClusterAuthorizedOperations
        ? clusterOperations(call.principal)
        : notAsked,
    };
  },
  { overlaps: true },
);

/** Each is a topic, or else the answer that says why not. */
async function findTopics(request: Request, call: GatewayCall): Promise<(Topic | TopicAnswer)[]> {
  const { topics } = request;
  if (topics === null || (topics.length === 0 && call.version === 0)) return everyTopic(call);
  const ids = new Set(topics.map(({ topicId }) => topicId).filter((id) => id !== zeroUuid));
  if (ids.size > 0) {
    const byId = new Map((await everyTopic(call)).map((topic) => [uuidOf(topic), topic]));
    const name = call.version >= 12 ? null : "";
    return [...ids].map((topicId) => byId.get(topicId) ?? { topicId, name, errorCode: errorCodes.UNKNOWN_TOPIC_ID });
  }
  let creationsLeft = creationsPerRequestMax;
  const mayCreate = (name: string) =>
    call.ctx.autoCreateTopics && (request.allowAutoTopicCreation || name === offsetsTopic);
  return mapTopics([...new Set(topics.map(({ name }) => name ?? ""))], async (name) => {
    try {
      checkTopicName(name);
      return await getTopic(serviceCall(call), { topic: name });
    } catch (error) {
      const refusal = asLogError(error);
      if (refusal.code !== "UNKNOWN_TOPIC_OR_PARTITION" || !mayCreate(name)) return refused(name, refusal);
      if (creationsLeft-- <= 0) return { name, errorCode: errorCodes.LEADER_NOT_AVAILABLE };
      return create(name, call).catch((error: unknown) => refused(name, asLogError(error)));
    }
  });
}

/** The response has no error of its own, and an empty list would tell the client that its topics are gone. */
function everyTopic(call: GatewayCall): Promise<Topic[]> {
  return allVisibleTopics(serviceCall(call)).catch((error: unknown) => {
    throw new CloseConnection(`the topics could not be listed: ${asLogError(error).message}`);
  });
}

async function create(name: string, call: GatewayCall): Promise<Topic> {
  try {
    const { topic } = await createTopic(serviceCall(call), { topic: name }, topicDefaults(call));
    call.ctx.audit(call, "createTopic", { topic: name });
    return topic;
  } catch (error) {
    if (asLogError(error).code !== "TOPIC_ALREADY_EXISTS") throw error;
    return getTopic(serviceCall(call), { topic: name });
  }
}

function refused(name: string, error: LogError): TopicAnswer {
  return { name, errorCode: error.retriable ? errorCodes.LEADER_NOT_AVAILABLE : errorCodeOf(error) };
}

async function describe(topic: Topic, outOfService: readonly BrokerId[], request: Request, call: GatewayCall) {
  const { name } = topic;
  try {
    const heads = await headsOfTopic(serviceCall(call), topic);
    return {
      name,
      topicId: uuidOf(topic),
      isInternal: name === offsetsTopic,
      partitions: heads.map((head) => describePartition(head, outOfService)),
      topicAuthorizedOperations: request.includeTopicAuthorizedOperations
        ? topicOperations(call.principal, name)
        : notAsked,
    } satisfies TopicAnswer;
  } catch (error) {
    return refused(name, asLogError(error));
  }
}

function describePartition(head: Head, outOfService: readonly BrokerId[]): ItemOf<TopicAnswer, "partitions"> {
  const replicas = assignedTo(head);
  return {
    errorCode: head.leader === null ? errorCodes.LEADER_NOT_AVAILABLE : errorCodes.NONE,
    partitionIndex: head.id.partition,
    leaderId: head.leader ?? -1,
    leaderEpoch: head.leaderEpoch,
    replicaNodes: replicas,
    isrNodes: replicas.filter((broker) => head.isr.includes(broker)),
    offlineReplicas: replicas.filter((broker) => outOfService.includes(broker)),
  };
}

/** A topic that is made again gets another, which tells clients that its leader epochs start again. */
const uuidOf = ({ id }: Topic): string => createHash("sha256").update(id).digest().toString("base64url", 0, 16);
