// The requests that make up one transaction.
import * as service from "../../../engine/service/transactional-producers.ts";
import { AddOffsetsToTxn, AddPartitionsToTxn, EndTxn, TxnOffsetCommit } from "../../../shared/kafka/wire/apis.ts";
import { errorCodes } from "../../../shared/kafka/wire/error-codes.ts";
import type { ProducerIdentity } from "../../../shared/protocol/transaction.ts";
import { type GatewayCall, handler, serviceCall } from "../../context.ts";
import { itemErrorCode } from "../groups/errors.ts";
import { identityOf } from "../groups/identity.ts";
import { commitsIn, nest } from "../groups/partitions.ts";
import { transactionErrorCode } from "./errors.ts";

const fencedSince = 2;

type Sender = Readonly<{ transactionalId: string; producerId: number; producerEpoch: number }>;

const producerOf = ({ transactionalId: name, producerId, producerEpoch: epoch }: Sender): ProducerIdentity => ({
  name,
  producerId,
  epoch,
});

const answer = (call: GatewayCall, { transactionalId }: Sender, work: Promise<void>) =>
  work.then(
    () => ({ errorCode: errorCodes.NONE }),
    (error: unknown) => ({ errorCode: transactionErrorCode(call, transactionalId, error, fencedSince) }),
  );

export const addPartitionsToTxn = handler(AddPartitionsToTxn, async (request, call) => {
  const { v3AndBelowTransactionalId: name, v3AndBelowTopics: topics } = request;
  const producer = { name, producerId: request.v3AndBelowProducerId, epoch: request.v3AndBelowProducerEpoch };
  const partitions = topics.flatMap(({ name: topic, partitions }) =>
    partitions.map((partition) => ({ topic, partition })),
  );
  const codes = await service.addPartitions(serviceCall(call), producer, partitions).then(
    (refusals) => {
      const others = refusals.some(Boolean) ? errorCodes.OPERATION_NOT_ATTEMPTED : errorCodes.NONE;
      return refusals.map((refusal) => (refusal ? itemErrorCode(refusal) : others));
    },
    (error: unknown) => Array<number>(partitions.length).fill(transactionErrorCode(call, name, error, fencedSince)),
  );
  let next = 0;
  return {
    resultsByTopicV3AndBelow: topics.map(({ name, partitions }) => ({
      name,
      resultsByPartition: partitions.map((partitionIndex) => ({ partitionIndex, partitionErrorCode: codes[next++] })),
    })),
  };
});

export const addOffsetsToTxn = handler(AddOffsetsToTxn, (request, call) =>
  answer(call, request, service.addGroup(serviceCall(call), producerOf(request), request.groupId)),
);

export const txnOffsetCommit = handler(TxnOffsetCommit, async (request, call) => {
  const { groupId: group, topics } = request;
  const member = { ...identityOf(request), generation: request.generationId };
  try {
    const refusals = await service.commitOffsets(
      serviceCall(call),
      { group },
      producerOf(request),
      member,
      commitsIn(topics),
    );
    return { topics: nest(topics, (at) => ({ errorCode: itemErrorCode(refusals[at]) })) };
  } catch (error) {
    // No version of this response has PRODUCER_FENCED.
    const errorCode = transactionErrorCode(call, request.transactionalId, error, Infinity);
    return { topics: nest(topics, () => ({ errorCode })) };
  }
});

export const endTxn = handler(EndTxn, (request, call) => {
  const outcome = request.committed ? "commit" : "abort";
  return answer(call, request, service.endTransaction(serviceCall(call), producerOf(request), outcome));
});
