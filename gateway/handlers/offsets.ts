import type { OffsetQuery } from "../../engine/leader/offsets.ts";
import { findEpochEnd, findOffset } from "../../engine/service/partitions.ts";
import { ListOffsets, OffsetForLeaderEpoch } from "../../shared/kafka/wire/apis.ts";
import { handler, serviceCall } from "../context.ts";
import { KafkaError } from "../errors.ts";
import { readErrorCodeOf } from "./read-errors.ts";
import { ifGiven, isolationOf, mapPartitions, mapTopics } from "./shapes.ts";

const specialTimestamps = new Map<number, OffsetQuery>([
  [-1, "latest"],
  [-2, "earliest"],
  [-3, "maxTimestamp"],
]);

function queryOf(timestamp: number): OffsetQuery {
  const query = timestamp >= 0 ? timestamp : specialTimestamps.get(timestamp);
  if (query === undefined) throw new KafkaError("UNSUPPORTED_VERSION", `The timestamp ${timestamp} has no meaning`);
  return query;
}

export const listOffsets = handler(ListOffsets, async (request, call) => ({
  topics: await mapTopics(request.topics, async ({ name, partitions }) => ({
    name,
    partitions: await mapPartitions(partitions, async ({ partitionIndex, timestamp, currentLeaderEpoch }) => {
      try {
        const target = { topic: name, partition: partitionIndex };
        const reader = {
          isolation: isolationOf(request.isolationLevel),
          currentLeaderEpoch: ifGiven(currentLeaderEpoch),
        };
        const found = await findOffset(serviceCall(call), target, queryOf(timestamp), reader);
        return { partitionIndex, ...found };
      } catch (error) {
        return { partitionIndex, errorCode: readErrorCodeOf(error) };
      }
    }),
  })),
}));

export const offsetForLeaderEpoch = handler(OffsetForLeaderEpoch, async (request, call) => ({
  topics: await mapTopics(request.topics, async ({ topic, partitions }) => ({
    topic,
    partitions: await mapPartitions(partitions, async ({ partition, leaderEpoch, currentLeaderEpoch }) => {
      try {
        const end = await findEpochEnd(
          serviceCall(call),
          { topic, partition },
          leaderEpoch,
          ifGiven(currentLeaderEpoch),
        );
        return { partition, ...end };
      } catch (error) {
        return { partition, errorCode: readErrorCodeOf(error) };
      }
    }),
  })),
}));
