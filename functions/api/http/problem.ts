import { STATUS_CODES } from "node:http";
import * as z from "zod";
import { type ErrorCode, errorCodes, type LogError } from "../../../shared/errors.ts";
import { jsonResponse } from "./respond.ts";

const errorStatus: Readonly<Record<ErrorCode, number>> = {
  INVALID_REQUEST: 400,
  INVALID_RECORD: 400,
  INVALID_TOPIC: 400,
  INVALID_CONFIG: 400,
  INVALID_REPLICATION_FACTOR: 400,
  CORRUPT_MESSAGE: 400,
  UNAUTHENTICATED: 401,
  FORBIDDEN: 403,
  UNKNOWN_TOPIC_OR_PARTITION: 404,
  UNKNOWN_BROKER: 404,
  UNKNOWN_GROUP: 404,
  UNKNOWN_TRANSACTION: 404,
  UNKNOWN_MEMBER_ID: 404,
  NOT_FOUND: 404,
  TOPIC_ALREADY_EXISTS: 409,
  OFFSET_MISMATCH: 409,
  LOG_TRUNCATED: 409,
  FENCED_MEMBER: 409,
  FENCED_INSTANCE_ID: 409,
  OUT_OF_ORDER_SEQUENCE_NUMBER: 409,
  INVALID_PRODUCER_EPOCH: 409,
  INVALID_PRODUCER_ID_MAPPING: 409,
  PRODUCER_FENCED: 409,
  INVALID_TXN_STATE: 409,
  INVALID_TRANSACTION_TIMEOUT: 400,
  CONCURRENT_TRANSACTIONS: 503,
  NON_EMPTY_GROUP: 409,
  ELECTION_NOT_POSSIBLE: 409,
  MESSAGE_TOO_LARGE: 413,
  OFFSET_OUT_OF_RANGE: 416,
  IDEMPOTENCY_KEY_REUSED: 422,
  THROTTLED: 429,
  NOT_ENOUGH_REPLICAS: 503,
  NOT_ENOUGH_REPLICAS_AFTER_APPEND: 503,
  LEADER_NOT_AVAILABLE: 503,
  REPLICA_NOT_AVAILABLE: 503,
  REQUEST_TIMED_OUT: 503,
  STORAGE_ERROR: 503,
};

export const problemSchema = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    code: z.string().meta({ examples: errorCodes }),
    retriable: z.boolean().describe("Whether the same request may succeed later."),
    detail: z.string().describe("The cause, naming the record or field."),
    written: z
      .enum(["no", "maybe"])
      .optional()
      .describe("After a produce. `no`: the records will never appear. `maybe`: retry with the same Idempotency-Key."),
    partition: z.int().optional(),
    baseOffset: z.int().optional().describe("Where the first request with this Idempotency-Key went."),
    logStartOffset: z.int().optional(),
    highWatermark: z.int().optional(),
    logEndOffset: z.int().optional(),
    divergedAt: z.int().optional().describe("Where the log was truncated."),
    requestId: z.string().optional().describe("Names this request in the service's logs."),
  })
  .meta({ id: "Problem", description: "An RFC 9457 problem. Programs should act on `code`." });

export type Problem = z.output<typeof problemSchema>;

export const problemType = "application/problem+json";

export function newProblem(status: number, code: string, detail: string): Problem {
  return { type: "about:blank", title: STATUS_CODES[status] ?? "Error", status, code, retriable: false, detail };
}

export function problemOf(error: LogError): Problem {
  return {
    ...newProblem(errorStatus[error.code], error.code, error.message),
    retriable: error.retriable,
    ...error.facts,
  };
}

export function problemResponse<P extends Problem>(problem: P, headers: Record<string, string> = {}): Response {
  return jsonResponse(JSON.stringify(problem), problem.status, {
    "content-type": problemType,
    // Only Bearer is offered: a browser would remember Basic credentials and send them for other sites.
    ...(problem.status === 401 && { "www-authenticate": 'Bearer realm="cairnlog"' }),
    ...((problem.status === 429 || problem.status === 503) && { "retry-after": "1" }),
    ...headers,
  });
}
