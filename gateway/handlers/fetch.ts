import type { Fetched } from "../../engine/leader/fetch.ts";
import { fetchPartitions } from "../../engine/service/fetch.ts";
import { asLogError, LogError } from "../../shared/errors.ts";
import { batchOffsetsMax, emptyBatch } from "../../shared/kafka/batch-header.ts";
import { Fetch } from "../../shared/kafka/wire/apis.ts";
import { errorCodes } from "../../shared/kafka/wire/error-codes.ts";
import type { ResponseOf } from "../../shared/kafka/wire/schema.ts";
import { handler, serviceCall } from "../context.ts";
import { readErrorCodeOf } from "./read-errors.ts";
import { type ItemOf, ifGiven, isolationOf } from "./shapes.ts";

type Answer = ItemOf<ItemOf<ResponseOf<typeof Fetch>, "responses">, "partitions">;

/** It keeps no fetch sessions. Clients that are given the session id 0 send every partition each time. */
export const fetch = handler(Fetch, async (request, call) => {
  if (request.sessionId !== 0 && request.sessionEpoch > 0) return { errorCode: errorCodes.FETCH_SESSION_ID_NOT_FOUND };
  const partitions = request.topics.flatMap(({ topic, partitions }) =>
    partitions.map(({ partition, fetchOffset, currentLeaderEpoch, partitionMaxBytes }) => ({
      topic,
      partition,
      offset: fetchOffset,
      currentLeaderEpoch: ifGiven(currentLeaderEpoch),
      maxBytes: partitionMaxBytes,
      isolation: isolationOf(request.isolationLevel),
      unfiltered: true,
    })),
  );
  const results = await fetchPartitions(serviceCall(call), {
    partitions,
    maxBytes: request.maxBytes,
    minBytes: request.minBytes,
    waitMs: Math.max(0, request.maxWaitMs),
    sharedHeads: call.ctx.heads,
    lease: call.lease,
  }).catch((error: unknown) => Array<LogError>(partitions.length).fill(asLogError(error)));
  const answers = results.map(answerOf);
  let next = 0;
  return {
    responses: request.topics.map(({ topic, partitions }) => ({
      topic,
      partitions: partitions.map(({ partition }): Answer => ({ partitionIndex: partition, ...answers[next++] })),
    })),
  };
});

function answerOf(result: Fetched | LogError): Answer {
  if (result instanceof LogError) return { errorCode: readErrorCodeOf(result), highWatermark: -1, records: [] };
  const { highWatermark, lastStableOffset, logStartOffset, aborted } = result;
  return {
    highWatermark,
    lastStableOffset,
    logStartOffset,
    abortedTransactions: aborted.map(({ producerId, firstOffset }) => ({ producerId, firstOffset })),
    records: recordsOf(result),
  };
}

/** A consumer moves only by batches, so an empty one takes it past the offsets that compaction emptied. */
function recordsOf({ batches, startOffset, nextOffset }: Fetched): Uint8Array[] {
  const records = batches.map(({ bytes }) => bytes);
  const end = batches.at(-1)?.endOffset ?? startOffset;
  if (end >= nextOffset) return records;
  const noEpoch = -1;
  return [...records, emptyBatch(end, Math.min(nextOffset, end + batchOffsetsMax), noEpoch).bytes];
}
