import * as z from "zod";
import { payloadOfBatches, payloadOfRecords } from "../../../engine/leader/payload.ts";
import type { Acks, PartitionOutcome, RoutedRecord } from "../../../engine/leader/produce-topic.ts";
import { produceToPartition, produceToTopic } from "../../../engine/service/produce.ts";
import { LogError } from "../../../shared/errors.ts";
import { limits } from "../../../shared/limits.ts";
import type { Telemetry } from "../../../shared/ports/services.ts";
import type { Topic } from "../../../shared/protocol/topic.ts";
import { type Lease, memoryOfRecords } from "../../../shared/work-budget.ts";
import { mediaTypeOf } from "../http/body.ts";
import { type Problem, problemOf, problemResponse } from "../http/problem.ts";
import { route } from "../http/route.ts";
import { type Encoding, natural, partitionPath, topicPath } from "../http/schemas.ts";
import { idempotencyKeyIn, producedResponse } from "../records/producing.ts";
import { readRecords } from "../records/read-records.ts";
import { batchType, binary, produceHeaders, produceQuery, recordBodies, topicResults } from "../records/schemas.ts";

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
    return answerTopic(call.ctx.telemetry, params.topic, partitions);
  },
});

function answerTopic(telemetry: Telemetry, topic: string, partitions: readonly PartitionOutcome[]): Response {
  const results: z.output<typeof topicResults>["results"] = [];
  const problems: Problem[] = [];
  for (const { partition, indexes, outcome } of partitions) {
    const problem = outcome.kind === "failed" ? problemOf(outcome.error.with({ partition })) : undefined;
    const error = problem && { ...problem, detail: shortened(problem.detail) };
    if (problem) problems.push(problem);
    for (const [nth, index] of indexes.entries()) {
      results[index] = {
        partition,
        offset: outcome.kind === "written" ? outcome.baseOffset + nth : undefined,
        error,
      };
    }
  }
  const outcomes = partitions.map(({ outcome }) => outcome);
  const [first] = problems;
  if (!first) return producedResponse({ results }, outcomes[0]?.kind === "queued" ? 202 : 200, outcomes);
  const fields = {
    topic,
    failed: problems.length,
    partitions: partitions.length,
    code: first.code,
    cause: first.detail,
  };
  telemetry.log("warn", "A produce failed on some partitions", fields);
  if (problems.length < partitions.length) return producedResponse({ results }, 207, outcomes);
  // `written` speaks for the whole request, so one doubtful partition makes it doubtful.
  const written = problems.some((problem) => problem.written === "maybe") ? "maybe" : "no";
  return problemResponse({ ...first, written, results });
}

function shortened(detail: string): string {
  const characters = [...detail].slice(0, repeatedDetailBytesMax);
  while (Buffer.byteLength(JSON.stringify(characters.join(""))) > repeatedDetailBytesMax) characters.pop();
  return characters.join("");
}

export const produceRoutes = [toPartition, toTopic];
