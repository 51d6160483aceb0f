import * as service from "../../engine/service/partitions.ts";
import { asLogError, LogError } from "../../shared/errors.ts";
import * as apis from "../../shared/kafka/wire/apis.ts";
import { errorCodes } from "../../shared/kafka/wire/error-codes.ts";
import { authorize, onEverything } from "../../shared/protocol/scopes.ts";
import { type GatewayCall, handler, serviceCall } from "../context.ts";
import { KafkaError, withStatus } from "../errors.ts";
import { everyPartition } from "./cluster.ts";
import { mapPartitions, mapTopics } from "./shapes.ts";
import { checkReplicas } from "./topics.ts";

type Target = Readonly<{ topic: string; partition: number }>;

export const deleteRecords = handler(apis.DeleteRecords, async (request, call) => ({
  topics: await mapTopics(request.topics, async ({ name, partitions }) => ({
    name,
    partitions: await mapPartitions(partitions, async ({ partitionIndex, offset }) => ({
      partitionIndex,
      lowWatermark: -1,
      ...(await withStatus(() => deleteBefore(call, { topic: name, partition: partitionIndex }, offset))),
    })),
  })),
}));

/** -1 stands for the high watermark. */
async function deleteBefore(call: GatewayCall, target: Target, offset: number) {
  if (offset < -1) throw new KafkaError("OFFSET_OUT_OF_RANGE", `The offset ${offset} is negative`);
  const before = offset === -1 ? (await service.describePartition(serviceCall(call), target)).highWatermark : offset;
  const { logStartOffset } = await service.deleteRecords(serviceCall(call), target, before);
  call.ctx.audit(call, "deleteRecords", { ...target, before });
  return { lowWatermark: logStartOffset };
}

const electionTypes = ["preferred", "unclean"] as const;

export const electLeaders = handler(apis.ElectLeaders, async ({ electionType, topicPartitions }, call) =>
  withStatus(async () => {
    const type = electionTypes[electionType];
    if (!type) throw new KafkaError("INVALID_REQUEST", `There is no election type ${electionType}`);
    if (!topicPartitions) authorize(call.principal, onEverything("admin"));
    const asked = topicPartitions ?? (await everyPartition(call));
    const replicaElectionResults = await mapTopics(asked, async ({ topic, partitions }) => {
      const results = await mapPartitions(partitions, async (partition) => ({
        partitionId: partition,
        ...(await withStatus(() => elect(call, { topic, partition }, type))),
      }));
      // As in Kafka, a request for every partition hears only of those that needed an election.
      const told = results.filter(({ errorCode }) => topicPartitions || errorCode !== errorCodes.ELECTION_NOT_NEEDED);
      return { topic, partitionResult: told };
    });
    return { replicaElectionResults };
  }, "cluster"),
);

async function elect(call: GatewayCall, target: Target, type: (typeof electionTypes)[number]) {
  const before = await service.describePartition(serviceCall(call), target);
  const after = await service.electLeader(serviceCall(call), target, { type }).catch((error: unknown) => {
    const isImpossible = type === "preferred" && error instanceof LogError && error.code === "ELECTION_NOT_POSSIBLE";
    throw isImpossible ? new KafkaError("PREFERRED_LEADER_NOT_AVAILABLE", error.message) : error;
  });
  if (after.leaderEpoch === before.leaderEpoch) throw new KafkaError("ELECTION_NOT_NEEDED", "The leader stays");
  call.ctx.audit(call, "electLeader", { ...target, type, recordsLost: after.recordsLost });
  return {};
}

export const alterPartitionReassignments = handler(apis.AlterPartitionReassignments, async (request, call) => ({
  errorMessage: null,
  responses: await mapTopics(request.topics, async ({ name, partitions }) => ({
    name,
    partitions: await mapPartitions(partitions, async ({ partitionIndex, replicas }) => ({
      partitionIndex,
      ...(await withStatus(() => reassign(call, { topic: name, partition: partitionIndex }, replicas))),
    })),
  })),
}));

/** Null cancels the move that is under way. */
async function reassign(call: GatewayCall, target: Target, replicas: readonly number[] | null) {
  const wanted = replicas ?? (await replicasAfterCancelling(call, target));
  checkReplicas(call, wanted);
  await service.reassignPartition(serviceCall(call), target, wanted);
  call.ctx.audit(call, "reassignPartition", { ...target, replicas: String(wanted) });
  return {};
}

async function replicasAfterCancelling(call: GatewayCall, target: Target): Promise<number[]> {
  const move = await service.describeReassignment(serviceCall(call), target);
  if (!move) throw new KafkaError("NO_REASSIGNMENT_IN_PROGRESS", "The partition is not being moved");
  return move.replicas.filter((broker) => !move.addingReplicas.includes(broker));
}

export const listPartitionReassignments = handler(apis.ListPartitionReassignments, async (request, call) =>
  withStatus(async () => {
    const named = request.topics?.map(({ name, partitionIndexes }) => ({ topic: name, partitions: partitionIndexes }));
    const topics = await mapTopics(named ?? (await everyPartition(call)), async ({ topic, partitions }) => ({
      name: topic,
      partitions: (await mapPartitions(partitions, (partition) => moveOf(call, { topic, partition }))).flat(),
    }));
    return { topics: topics.filter(({ partitions }) => partitions.length > 0) };
  }, "cluster"),
);

async function moveOf(call: GatewayCall, target: Target) {
  try {
    const move = await service.describeReassignment(serviceCall(call), target);
    return move ? [{ partitionIndex: target.partition, ...move }] : [];
  } catch (error) {
    if (asLogError(error).code === "UNKNOWN_TOPIC_OR_PARTITION") return [];
    throw error;
  }
}
