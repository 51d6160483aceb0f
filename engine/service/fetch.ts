import { mapLimited } from "../../shared/concurrency.ts";
import { LogError } from "../../shared/errors.ts";
import { authorize, onTopic } from "../../shared/protocol/scopes.ts";
import { partitionIn, requirePartition, requireTopic, unknownTopic } from "../../shared/store/table/topics.ts";
import { Deadline } from "../../shared/waiting.ts";
import { type FetchRequest, fetchBatches } from "../leader/fetch.ts";
import * as leader from "../leader/fetch-partitions.ts";
import { type Call, operation, type PartitionName, partitionScope } from "./call.ts";

const topicsAtOnceMax = 32;

/** Fetches one partition, and throws if it cannot be read. */
export const fetchPartition = operation(
  partitionScope("consume"),
  async ({ ctx, limits, signal }, { topic, partition }, request: Omit<FetchRequest, "id" | "timeoutMs" | "signal">) => {
    const { id } = await requirePartition(ctx, topic, partition);
    return fetchBatches(ctx, { ...request, id, timeoutMs: limits.readMsMax, signal });
  },
);

export type FetchPartitionsRequest = Pick<
  leader.FetchPartitionsRequest,
  "maxBytes" | "minBytes" | "waitMs" | "sharedHeads" | "lease"
> &
  Readonly<{ partitions: readonly (PartitionName & Omit<leader.PartitionFetch, "id">)[] }>;

/** Gives each partition's batches or its error, in the order asked. As in Kafka, any error ends the wait. */
export async function fetchPartitions(call: Call, request: FetchPartitionsRequest): Promise<leader.PartitionResult[]> {
  const { ctx, caller, limits, signal } = call;
  const deadline = new Deadline(ctx.clock, limits.readMsMax);
  const names = [...new Set(request.partitions.map(({ topic }) => topic))];
  const found = await mapLimited(names, topicsAtOnceMax, (name) =>
    leader.resultOf(deadline, async () => {
      authorize(caller, onTopic("consume", name));
      return requireTopic(ctx, name);
    }),
  );
  const topics = new Map(names.map((name, index) => [name, found[index]]));
  const asked = request.partitions.map(({ topic: name, partition, ...read }) => {
    const topic = topics.get(name) ?? unknownTopic(name);
    const id = topic instanceof LogError ? topic : partitionIn(topic, partition);
    return id instanceof LogError ? id : { ...read, id };
  });
  const partitions = asked.flatMap((read) => (read instanceof LogError ? [] : read));
  const results = await leader.fetchPartitions(ctx, {
    ...request,
    partitions,
    maxBytes: Math.min(request.maxBytes, limits.responseBytesMax),
    // The last read, after the wait, needs time too.
    waitMs: partitions.length < asked.length ? 0 : Math.min(request.waitMs, deadline.share(0.75).remainingMs),
    timeoutMs: deadline.remainingMs,
    signal,
  });
  return asked.flatMap((read) => (read instanceof LogError ? read : (results.shift() ?? [])));
}
