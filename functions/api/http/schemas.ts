import * as z from "zod";
import { encodings } from "../../../engine/records/json-record.ts";
import { limits } from "../../../shared/limits.ts";
import { isolations } from "../../../shared/protocol/stability.ts";
import { checkTopicName, topicNameLengthMax } from "../../../shared/protocol/topic.ts";
import { parseTime, timeForms, timeMax } from "../../../shared/text/time.ts";

export const natural = z.int().min(0);
export const brokerId = z.int().meta({ examples: [1] });
export const replicaList = z.array(brokerId).max(limits.replicasMax);

/** A bad name is thrown as INVALID_TOPIC. */
export const topicName = z
  .string()
  .check(({ value }) => checkTopicName(value))
  .meta({ pattern: `^[A-Za-z0-9._-]{1,${topicNameLengthMax}}$`, examples: ["orders"] });

export const topicPath = z.object({ topic: topicName });
export const partitionPath = topicPath.extend({ partition: z.int().meta({ examples: [0] }) });

/** Parses to epoch milliseconds. */
export const time = z
  .union([natural.max(timeMax), z.string().meta({ format: "date-time" })], { error: `must be ${timeForms}` })
  .transform((input, ctx) => {
    const parsed = typeof input === "number" ? input : parseTime(input);
    if (parsed === undefined) ctx.issues.push({ code: "custom", input, message: `must be ${timeForms}` });
    return parsed ?? z.NEVER;
  });

export const pagingQuery = z.object({
  limit: z.int().min(1).max(1000).default(100).describe("The most items to return."),
  cursor: z.string().min(1).optional().describe("The `nextCursor` of the page before."),
});

export const nextCursor = z.string().optional().describe("Present while more may remain.");

export const waitMs = natural.max(limits.waitMsMax).default(0).describe("How long to wait for a first record.");

export const encoding = z
  .enum(encodings)
  .default("json")
  .describe("How bytes show in JSON. `json`: values are JSON, the rest text. `utf8`: all text. `base64`: all base64.");

export const recordHeader = z.strictObject({ key: z.string(), value: z.string().nullable() });

export const fetchedRecord = z.object({
  offset: natural,
  timestamp: z.int(),
  key: z.string().nullable(),
  value: z.unknown().describe("Null is a tombstone."),
  headers: z.array(recordHeader),
  encoding: z.literal("base64").optional().describe("Set when the record does not fit the encoding asked for."),
});

export const isolation = z
  .enum(isolations)
  .default("read_committed")
  .describe("`read_uncommitted` also gives the records of open and aborted transactions.");
