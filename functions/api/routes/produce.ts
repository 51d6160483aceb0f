import * as z from "zod";
import { payloadOfBatches, payloadOfRecords } from "../../../engine/leader/payload.ts";
import type { Acks, PartitionOutcome, RoutedRecord } from "../../../engine/leader/produce-topic.ts";
import type { Encoding } from "../../../engine/records/json-record.ts";
import { produceToPartition, produceToTopic, produceToTopics } from "../../../engine/service/produce.ts";
import { LogError } from "../../../shared/errors.ts";
import { limits } from "../../../shared/limits.ts";
import type { Telemetry } from "../../../shared/ports/services.ts";
import type { Topic } from "../../../shared/protocol/topic.ts";
import { type Lease, memoryOfRecords } from "../../../shared/work-budget.ts";
import { mediaTypeOf } from "../http/body.ts";
import { type Problem, problemOf, problemResponse } from "../http/problem.ts";
import { route } from "../http/route.ts";
import { natural, partitionPath, topicPath } from "../http/schemas.ts";
import { idempotencyKeyIn, producedResponse } from "../records/producing.ts";
import { readRecords } from "../records/read-records.ts";
import { readTopics } from "../records/read-topics.ts";
import {
  batchType,
  binary,
  produceHeaders,
  produceQuery,
  recordBodies,
  resultsByTopic,
  topicResults,
  topicsBody,
} from "../records/schemas.ts";

const acksByName = { "0": 0, "1": 1, all: "all", "-1": "all" } as const;
const queuedLimit = { bytesMax: limits.queuedRequestBytesMax, name: "512 KiB, with acks=0" };
/** Each of 10,000 results may repeat a problem, and the answer must still fit Lambda's limit. */
const repeatedDetailBytesMax = 200;

const bodyLimit = (acks: Acks) => (acks === 0 ? queuedLimit : undefined);

function recordsIn(body: Buffer, mediaType: string, encoding: Encoding, lease: Lease): RoutedRecord[] {
  const records = readRecords(body, mediaType, encoding);
  lease.add(memoryOfRecords(records));
  return records;
}

const toPartition = route({
  method: "POST",
  path: "/v1/topics/{topic}/partitions/{partition}/records",
  operationId: "produceToPartition",
  tag: "Records",
  summary: "Append records to one partition, all or none",
  produces: true,
  params: partitionPath,
  query: produceQuery.extend({ expectedOffset: natural.optional().describe("Append only if the log ends here.") }),
  headers: produceHeaders,
  rawBodies: { ...recordBodies, [batchType]: binary.describe("Kafka v2 record batches.") },
  response: z.object({
    partition: natural,
    baseOffset: natural,
    count: natural,
    leaderEpoch: natural,
    duplicate: z.boolean().describe("An earlier request with this Idempotency-Key wrote the records."),
  }),
  otherAnswers: { 202: { "application/json": z.object({ partition: natural, count: natural }) } },
  needs: produceToPartition.needs,
  async handle({ request, lease, readBody, params, query, ...call }) {
    const { partition } = params;
    const { timeoutMs, expectedOffset } = query;
    const acks = acksByName[query.acks];
    if (acks === 0 && expectedOffset !== undefined) {
      throw new LogError(
        "INVALID_REQUEST",
        "expectedOffset needs acks=1 or all: with acks=0 nobody learns of a mismatch",
      );
    }
    const idempotencyKey = idempotencyKeyIn(request);
    const body = await readBody(bodyLimit(acks));
    const type = mediaTypeOf(request.headers.get("content-type"));
    function payload({ config }: Topic) {
      const now = call.ctx.clock.now();
      const made =
        type === batchType
          ? payloadOfBatches(config, body, now)
          : payloadOfRecords(config, allFor(partition, recordsIn(body, type, query.encoding, lease)), now);
      // The topic's codec can make a batch far larger than the body that brought it.
      lease.add(made.bytes.length);
      return made;
    }
    const produce = { payload, acks, timeoutMs, idempotencyKey, expectedOffset };
    const { count, outcome } = await produceToPartition(call, params, produce);
    if (outcome.kind === "failed") throw outcome.error;
    if (outcome.kind === "queued") return producedResponse({ partition, count }, 202, [outcome]);
    const { baseOffset, leaderEpoch, duplicate } = outcome;
    return producedResponse({ partition, baseOffset, count: outcome.count, leaderEpoch, duplicate }, 200, [outcome]);
  },
});

function allFor(partition: number, records: RoutedRecord[]): RoutedRecord[] {
  const index = records.findIndex((record) => (record.partition ?? partition) !== partition);
  if (index === -1) return records;
  throw new LogError(
    "INVALID_RECORD",
    `records[${index}] names partition ${records[index]?.partition}, but the path names ${partition}`,
  );
}

const toTopic = route({
  method: "POST",
  path: "/v1/topics/{topic}/records",
  operationId: "produceToTopic",
  tag: "Records",
  summary: "Append records, placed by key",
  description:
    "Keys are placed as by Kafka's Java producer, and keyless records share one partition. Each partition takes all " +
    "of its records or none. When some fail the answer is 207; when all do, it is the first one's problem, with `results`.",
  produces: true,
  params: topicPath,
  query: produceQuery,
  headers: produceHeaders,
  rawBodies: recordBodies,
  response: topicResults,
  otherAnswers: { 202: { "application/json": topicResults }, 207: { "application/json": topicResults } },
  needs: produceToTopic.needs,
  async handle({ request, lease, readBody, params, query, ...call }) {
    const acks = acksByName[query.acks];
    const idempotencyKey = idempotencyKeyIn(request);
    const type = mediaTypeOf(request.headers.get("content-type"));
    if (type === batchType) {
      throw new LogError("INVALID_REQUEST", `${batchType} is taken only by a partition's own records route`);
    }
    const body = await readBody(bodyLimit(acks));
    const records = () => recordsIn(body, type, query.encoding, lease);
    const partitions = await produceToTopic(call, params, {
      records,
      acks,
      timeoutMs: query.timeoutMs,
      idempotencyKey,
    });
    return answer(call.ctx.telemetry, params.topic, partitions, { results: resultsOf(partitions) });
  },
});

const toTopics = route({
  method: "POST",
  path: "/v1/records",
  operationId: "produceToTopics",
  tag: "Records",
  summary: "Append records to several topics",
  description:
    "Needs `produce` on each topic. This is not a transaction: each partition takes all of its records or none. When " +
    "some fail the answer is 207; when all do, it is the first one's problem, with `topics`.",
  produces: true,
  query: produceQuery,
  headers: produceHeaders,
  rawBodies: { "application/json": topicsBody },
  response: resultsByTopic,
  otherAnswers: { 202: { "application/json": resultsByTopic }, 207: { "application/json": resultsByTopic } },
  needs: "someProduce",
  async handle({ request, lease, readBody, query, ...call }) {
    const acks = acksByName[query.acks];
    const idempotencyKey = idempotencyKeyIn(request);
    const parts = readTopics(await readBody(bodyLimit(acks)), query.encoding);
    for (const { records } of parts) lease.add(memoryOfRecords(records));
    const outcomes = await produceToTopics(call, parts, { acks, timeoutMs: query.timeoutMs, idempotencyKey });
    const topics = parts.map(({ topic }, index) => ({ topic, results: resultsOf(outcomes[index] ?? []) }));
    const failedTopic = topics.find(({ results }) => results.some(({ error }) => error))?.topic;
    return answer(call.ctx.telemetry, failedTopic, outcomes.flat(), { topics });
  },
});

const problemIn = ({ partition, outcome }: PartitionOutcome): Problem | undefined =>
  outcome.kind === "failed" ? problemOf(outcome.error.with({ partition })) : undefined;

/** One topic's results, in the order of its records. */
function resultsOf(partitions: readonly PartitionOutcome[]) {
  const results: z.output<typeof topicResults>["results"] = [];
  for (const share of partitions) {
    const { partition, indexes, outcome } = share;
    const problem = problemIn(share);
    const error = problem && { ...problem, detail: shortened(problem.detail) };
    for (const [nth, index] of indexes.entries()) {
      results[index] = { partition, offset: outcome.kind === "written" ? outcome.baseOffset + nth : undefined, error };
    }
  }
  return results;
}

/** `body` goes out as a success, as a 207, or inside the first problem. `topic` names that problem's in the log. */
function answer(
  telemetry: Telemetry,
  topic: string | undefined,
  partitions: readonly PartitionOutcome[],
  body: object,
): Response {
  const problems = partitions.flatMap((share) => problemIn(share) ?? []);
  const outcomes = partitions.map(({ outcome }) => outcome);
  const [first] = problems;
  if (!first) return producedResponse(body, outcomes[0]?.kind === "queued" ? 202 : 200, outcomes);
  const fields = {
    topic,
    failed: problems.length,
    partitions: partitions.length,
    code: first.code,
    cause: first.detail,
  };
  telemetry.log("warn", "A produce failed on some partitions", fields);
  if (problems.length < partitions.length) return producedResponse(body, 207, outcomes);
  // `written` speaks for the whole request, so one doubtful partition makes it doubtful.
  const written = problems.some((problem) => problem.written === "maybe") ? "maybe" : "no";
  return problemResponse({ ...first, written, ...body });
}

function shortened(detail: string): string {
  const characters = [...detail].slice(0, repeatedDetailBytesMax);
  while (Buffer.byteLength(JSON.stringify(characters.join(""))) > repeatedDetailBytesMax) characters.pop();
  return characters.join("");
}

export const produceRoutes = [toPartition, toTopic, toTopics];
