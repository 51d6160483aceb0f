// What `kafka-transactions` asks.
import * as service from "../../../engine/service/transactions.ts";
import { DescribeProducers, DescribeTransactions, ListTransactions } from "../../../shared/kafka/wire/apis.ts";
import type { Transaction } from "../../../shared/protocol/transaction.ts";
import { handler, serviceCall } from "../../context.ts";
import { errorCodeOf, withStatus } from "../../errors.ts";
import { coordinatorOf } from "../groups/find-coordinator.ts";
import { mapPartitions, mapTopics } from "../shapes.ts";

const unfinishedStates = { open: "Ongoing", committing: "PrepareCommit", aborting: "PrepareAbort" };
const otherStates = ["Empty", "CompleteCommit", "CompleteAbort", "PrepareEpochFence", "Dead"];

/** The request has no paging. */
const listedMax = 10_000;

/** It lists only the transactions that have not finished, each at its coordinator. */
export const listTransactions = handler(ListTransactions, async (request, call) => {
  const { stateFilters, producerIdFilters, durationFilter } = request;
  const known = [...Object.values(unfinishedStates), ...otherStates];
  const passes = <T>(filters: readonly T[], value: T) => filters.length === 0 || filters.includes(value);
  try {
    const { transactions } = await service.listTransactions(serviceCall(call), { limit: listedMax });
    const now = call.ctx.engine.clock.now();
    const transactionStates = transactions.flatMap(({ transactionalId, producerId, state, startedAt }) => {
      if (transactionalId === null || coordinatorOf(call, transactionalId)?.nodeId !== call.nodeId) return [];
      const transactionState = unfinishedStates[state];
      const isWanted = passes(stateFilters, transactionState) && passes(producerIdFilters, producerId);
      return isWanted && now - startedAt > durationFilter ? { transactionalId, producerId, transactionState } : [];
    });
    return { transactionStates, unknownStateFilters: stateFilters.filter((state) => !known.includes(state)) };
  } catch (error) {
    return { errorCode: errorCodeOf(error, "transaction") };
  }
});

function stateOf({ state, ended }: Transaction): string {
  if (state === "open") return "Ongoing";
  if (!ended) return "Empty";
  return `${state === "ending" ? "Prepare" : "Complete"}${ended.outcome === "commit" ? "Commit" : "Abort"}`;
}

export const describeTransactions = handler(DescribeTransactions, async ({ transactionalIds }, call) => ({
  transactionStates: await mapPartitions(transactionalIds, async (transactionalId) => {
    try {
      const found = await service.describeTransaction(serviceCall(call), transactionalId);
      const { producerId, epoch, partitions } = found;
      return {
        transactionalId,
        transactionState: stateOf(found),
        transactionTimeoutMs: found.timeoutMs,
        transactionStartTimeMs: found.state === "idle" ? -1 : found.startedAt,
        producerId,
        producerEpoch: epoch,
        topics: [...new Set(partitions.map(({ topic }) => topic))].map((topic) => ({
          topic,
          partitions: partitions.filter((id) => id.topic === topic).map(({ partition }) => partition),
        })),
      };
    } catch (error) {
      return { transactionalId, errorCode: errorCodeOf(error, "transaction") };
    }
  }),
}));

export const describeProducers = handler(DescribeProducers, async ({ topics }, call) => ({
  topics: await mapTopics(topics, async ({ name, partitionIndexes }) => ({
    name,
    partitions: await mapPartitions(partitionIndexes, async (partitionIndex) => ({
      partitionIndex,
      ...(await withStatus(async () => {
        const producers = await service.describeProducers(serviceCall(call), {
          topic: name,
          partition: partitionIndex,
        });
        return {
          activeProducers: producers.map(({ transactionStartOffset = -1, lastSequence = -1, ...producer }) => ({
            ...producer,
            lastSequence,
            currentTxnStartOffset: transactionStartOffset,
          })),
        };
      })),
    })),
  })),
}));
