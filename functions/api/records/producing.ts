import type { Outcome } from "../../../engine/leader/produce-topic.ts";
import { LogError } from "../../../shared/errors.ts";
import { jsonResponse } from "../http/respond.ts";
import { idempotencyKeyLengthMax } from "./schemas.ts";

export function idempotencyKeyIn(request: Request, header = "Idempotency-Key"): string | undefined {
  const key = request.headers.get(header);
  if (key === null) return undefined;
  if (key.length >= 1 && key.length <= idempotencyKeyLengthMax) return key;
  throw new LogError(
    "INVALID_REQUEST",
    `The header ${header} has ${key.length} characters, and must have 1 to ${idempotencyKeyLengthMax}`,
  );
}

/** A success, marked by a header when an earlier request had already written all of it. */
export function producedResponse(body: object, status: number, outcomes: readonly Outcome[]): Response {
  const replayed = outcomes.every((outcome) => outcome.kind === "written" && outcome.duplicate);
  return jsonResponse(JSON.stringify(body), status, replayed ? { "idempotent-replayed": "true" } : {});
}
