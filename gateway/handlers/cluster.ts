import { describeReplica } from "../../engine/service/partitions.ts";
import { allVisibleTopics } from "../../engine/service/topics.ts";
import { asLogError } from "../../shared/errors.ts";
import { DescribeAcls, DescribeCluster, DescribeLogDirs } from "../../shared/kafka/wire/apis.ts";
import { errorCodes } from "../../shared/kafka/wire/error-codes.ts";
import { controllerOf, type GatewayCall, handler, nodesOf, serviceCall } from "../context.ts";
import { withStatus } from "../errors.ts";
import { clusterOperations, notAsked } from "./authorized-operations.ts";
import { mapPartitions, mapTopics } from "./shapes.ts";

const brokerEndpoints = 1;

export const describeCluster = handler(DescribeCluster, async (request, call) => {
  if (request.endpointType !== brokerEndpoints) {
    return { errorCode: errorCodes.MISMATCHED_ENDPOINT_TYPE, errorMessage: "There are only brokers here" };
  }
  return {
    clusterId: call.ctx.clusterId,
    controllerId: controllerOf(call),
    brokers: nodesOf(call).map(({ nodeId, host, port }) => ({ brokerId: nodeId, host, port })),
    clusterAuthorizedOperations: request.includeClusterAuthorizedOperations
      ? clusterOperations(call.principal)
      : notAsked,
  };
});

/** MirrorMaker asks, and takes this answer to mean that it has nothing to copy. */
export const describeAcls = handler(DescribeAcls, async () => ({
  errorCode: errorCodes.SECURITY_DISABLED,
  errorMessage: "There are no ACLs here: API keys have scopes instead",
}));

/** A broker's store is its one log dir. As in Kafka, the answer is about the node that is asked. */
export const describeLogDirs = handler(DescribeLogDirs, async (request, call) => {
  const describe = async () => ({
    topics: await mapTopics(request.topics ?? (await everyPartition(call)), async ({ topic, partitions }) => ({
      name: topic,
      partitions: (await mapPartitions(partitions, (partition) => replicaOf(call, topic, partition))).flat(),
    })),
  });
  const { errorCode, topics = [] } = await withStatus(describe);
  const held = topics.filter(({ partitions }) => partitions.length > 0);
  return { results: [{ errorCode, logDir: `/brokers/${call.nodeId}`, topics: held }] };
});

/** Of the topics that the caller may describe. */
export async function everyPartition(call: GatewayCall) {
  const topics = await allVisibleTopics(serviceCall(call));
  return topics.map(({ name, partitionCount }) => ({ topic: name, partitions: [...Array(partitionCount).keys()] }));
}

async function replicaOf(call: GatewayCall, topic: string, partition: number) {
  try {
    const replica = await describeReplica(serviceCall(call), { topic, partition }, call.nodeId);
    return replica ? [{ partitionIndex: partition, partitionSize: replica.bytes, offsetLag: replica.offsetLag }] : [];
  } catch (error) {
    // A partition has no error code here, so one that is unknown or hidden is left out.
    if (asLogError(error).retriable) throw error;
    return [];
  }
}
