import { STATUS_CODES } from "node:http";
import * as z from "zod";
import { errorStatus, type LogError } from "../../../shared/errors.ts";
import { jsonResponse } from "./respond.ts";

export const problemSchema = z
  .object({
    type: z.string(),
    title: z.string(),
    status: z.int(),
    code: z.string().meta({ examples: Object.keys(errorStatus) }),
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
    divergedAt: z.int().optional().describe("Where the log was cut."),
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
