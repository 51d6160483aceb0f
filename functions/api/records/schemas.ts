import * as z from "zod";
import { encodings } from "../../../engine/records/json-record.ts";
import { limits } from "../../../shared/limits.ts";
import { problemSchema } from "../http/problem.ts";
import { encoding, natural, time } from "../http/schemas.ts";
import { ndjsonType } from "./read-records.ts";

export const batchType = "application/vnd.cairnlog.batch";

export const binary = z.string().meta({ format: "binary" });

export const produceQuery = z.object({
  acks: z
    .enum(["0", "1", "all", "-1"])
    .default("all")
    .describe("`all` or `-1`: every in-sync replica has the records. `1`: the leader has. `0`: they are queued."),
  timeoutMs: z.int().min(1).max(limits.timeoutMsMax).default(limits.timeoutMsMax),
  encoding,
});

export const idempotencyKeyLengthMax = 255;

export const produceHeaders = z.object({
  "Idempotency-Key": z
    .string()
    .min(1)
    .max(idempotencyKeyLengthMax)
    .optional()
    .describe("A request repeated with this key within 24 hours returns the first offsets and writes nothing."),
});

const text = z.string().nullable();

/** For the document alone: `readRecords` does the reading, since a value's source text must survive it. */
export const newRecord = z
  .strictObject({
    key: text.optional(),
    value: z.unknown().nonoptional().describe("Null is a tombstone."),
    headers: z
      .union([z.array(z.strictObject({ key: z.string(), value: text.optional() })), z.record(z.string(), text)])
      .nullish(),
    timestamp: z.union([time, z.string().regex(/^\d{1,16}$/)]).nullish(),
    partition: natural.nullish().describe("Overrides placement by key."),
    encoding: z.enum(encodings).nullish().describe("Overrides the query's."),
    offset: z.unknown().optional().describe("Ignored, so that fetched records can be sent on as they are."),
  })
  .meta({ id: "NewRecord" });

const newRecords = z.array(newRecord).min(1).max(limits.recordsPerRequestMax);

export const recordBodies = {
  "application/json": z.union([z.strictObject({ records: newRecords }), newRecords, newRecord]),
  [ndjsonType]: z.string().describe("One record a line."),
};

/** For the document alone, like `newRecord`. */
export const topicsBody = z.strictObject({
  topics: z
    .array(z.strictObject({ topic: z.string(), records: newRecords }))
    .min(1)
    .max(limits.topicsPerRequestMax),
});

export const topicResults = z
  .object({
    results: z
      .array(
        z.object({
          partition: natural,
          offset: natural.optional().describe("Absent with `acks=0`, and beside `error`."),
          error: problemSchema.optional(),
        }),
      )
      .describe("One for each record, in request order."),
  })
  .meta({ id: "ProduceResults" });

export const resultsByTopic = z
  .object({ topics: z.array(z.object({ topic: z.string(), ...topicResults.shape })).describe("In request order.") })
  .meta({ id: "ProduceResultsByTopic" });
