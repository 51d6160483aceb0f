import { InvalidTimestamp } from "../../engine/leader/payload.ts";
import { type BatchOutcome, queueBatches } from "../../engine/service/produce-batches.ts";
import type { LogError } from "../../shared/errors.ts";
import { Produce } from "../../shared/kafka/wire/apis.ts";
import { errorCodes } from "../../shared/kafka/wire/error-codes.ts";
import type { RequestOf, ResponseOf } from "../../shared/kafka/wire/schema.ts";
import { limits } from "../../shared/limits.ts";
import { allows, onTransaction } from "../../shared/protocol/scopes.ts";
import { type GatewayCall, handler, serviceCall } from "../context.ts";
import { KafkaError, statusOf } from "../errors.ts";
import { CloseConnection, noResponse } from "../handler.ts";
import type { ItemOf } from "./shapes.ts";

type Request = RequestOf<typeof Produce>;
type Answer = ItemOf<ItemOf<ResponseOf<typeof Produce>, "responses">, "partitionResponses">;

/** An append takes a few round trips to the stores, however impatient the client is. */
const timeoutMsMin = 1_000;

export const produce = handler(
  Produce,
  async (request, call) => {
    const refusal = refusalOf(request, call);
    const answers = refusal ? [] : await append(request, call);
    let next = 0;
    const responses = request.topicData.map(({ name, partitionData }) => ({
      name,
      partitionResponses: partitionData.map(
        ({ index }): Answer => ({ index, ...(answers[next++] ?? failure(refusal)) }),
      ),
    }));
    if (request.acks !== 0) return { responses };
    // As in Kafka, a closed connection is the only way to tell such a producer.
    const failed = responses.flatMap((topic) => topic.partitionResponses).find(({ errorCode }) => errorCode);
    if (failed) throw new CloseConnection(`a produce with acks=0 failed: ${failed.errorMessage}`);
    return noResponse;
  },
  { overlaps: true },
);

function refusalOf({ acks, transactionalId }: Request, { principal }: GatewayCall): KafkaError | undefined {
  if (transactionalId && !allows(principal, onTransaction("produce", transactionalId))) {
    return new KafkaError(
      "TRANSACTIONAL_ID_AUTHORIZATION_FAILED",
      "This needs the scope produce on the transactional id",
    );
  }
  if (acks < -1 || acks > 1) return new KafkaError("INVALID_REQUIRED_ACKS", `acks must be 0, 1 or -1, not ${acks}`);
  return undefined;
}

async function append({ topicData, acks, timeoutMs, transactionalId }: Request, call: GatewayCall): Promise<Answer[]> {
  const sent = topicData.flatMap(({ name: topic, partitionData }) =>
    partitionData.map(({ index, records }) => ({ topic, partition: index, bytes: records ?? new Uint8Array() })),
  );
  const { refusals, outcomes } = await queueBatches(serviceCall(call), sent, {
    acks: acks === -1 ? "all" : 1,
    // Kafka's timeout bounds only the wait for followers.
    timeoutMs: Math.min(acks === -1 ? Math.max(timeoutMs, timeoutMsMin) : Infinity, limits.timeoutMsMax),
    lane: call.connection,
    transactionalId: transactionalId || undefined,
  });
  const resent = refusals.find(willBeResent);
  if (resent) call.close(`later batches must not overtake one that failed: ${resent.message}`);
  call.startNext();
  return (await outcomes).map(answerOf);
}

const willBeResent = ({ retriable, code }: LogError) =>
  retriable || code === "UNKNOWN_TOPIC_OR_PARTITION" || code === "CORRUPT_MESSAGE";

function answerOf(outcome: BatchOutcome): Answer {
  if (outcome.kind === "written") {
    return { baseOffset: outcome.baseOffset, logAppendTimeMs: outcome.duplicate ? -1 : (outcome.logAppendTime ?? -1) };
  }
  const { error } = outcome;
  if (error instanceof InvalidTimestamp) return { ...failure(error), errorCode: errorCodes.INVALID_TIMESTAMP };
  // Clients know no other code for a fenced producer in this response.
  if (error.code === "PRODUCER_FENCED") return { ...failure(error), errorCode: errorCodes.INVALID_PRODUCER_EPOCH };
  if (error.facts.written !== "maybe") return failure(error);
  // Clients take every other code to mean that nothing was written.
  const name = error.code.startsWith("NOT_ENOUGH_REPLICAS") ? "NOT_ENOUGH_REPLICAS_AFTER_APPEND" : "REQUEST_TIMED_OUT";
  return { ...failure(error), errorCode: errorCodes[name] };
}

const failure = (error: unknown): Answer => ({ baseOffset: -1, ...statusOf(error) });
