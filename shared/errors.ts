import { StoreError } from "./store-error.ts";

/** Each code's HTTP status. */
export const errorStatus = {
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
  UNKNOWN_MEMBER_ID: 404,
  NOT_FOUND: 404,
  TOPIC_ALREADY_EXISTS: 409,
  OFFSET_MISMATCH: 409,
  LOG_TRUNCATED: 409,
  FENCED_MEMBER: 409,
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
} as const;

export type ErrorCode = keyof typeof errorStatus;

/** What a problem object says beside its code and detail. */
export type ErrorFacts = Readonly<{
  written?: "no" | "maybe";
  partition?: number;
  baseOffset?: number;
  logStartOffset?: number;
  highWatermark?: number;
  logEndOffset?: number;
  divergedAt?: number;
}>;

/** A refusal that the caller is meant to read. */
export class LogError extends Error {
  override readonly name = "LogError";
  readonly code: ErrorCode;
  readonly facts: ErrorFacts;

  constructor(code: ErrorCode, detail: string, facts: ErrorFacts = {}) {
    super(detail);
    this.code = code;
    this.facts = facts;
  }

  get retriable(): boolean {
    return errorStatus[this.code] >= 429;
  }

  with(facts: ErrorFacts): LogError {
    return new LogError(this.code, this.message, { ...this.facts, ...facts });
  }
}

/** The refusal that an expected failure amounts to. Anything else is a bug, and is thrown on. */
export function asLogError(error: unknown): LogError {
  if (error instanceof LogError) return error;
  if (!(error instanceof StoreError)) throw error;
  return new LogError(error.failure === "throttled" ? "THROTTLED" : "STORAGE_ERROR", error.message);
}

export function partitionOffline(): LogError {
  const cause = "each replica that holds every committed record is down, or on a broker that is set offline";
  return new LogError("LEADER_NOT_AVAILABLE", `the partition is offline: ${cause}`);
}

const quotedLengthMax = 80;

/** A caller's own text, cut short and escaped so that it can stand in a message. */
export function quote(text: string): string {
  return JSON.stringify(text.length > quotedLengthMax ? `${text.slice(0, quotedLengthMax)}…` : text);
}
