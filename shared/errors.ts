import { StoreError } from "./store-error.ts";

/** The same request will be refused again. */
const finalCodes = [
  "INVALID_REQUEST",
  "INVALID_RECORD",
  "INVALID_TOPIC",
  "INVALID_CONFIG",
  "INVALID_REPLICATION_FACTOR",
  "CORRUPT_MESSAGE",
  "UNAUTHENTICATED",
  "FORBIDDEN",
  "UNKNOWN_TOPIC_OR_PARTITION",
  "UNKNOWN_BROKER",
  "UNKNOWN_GROUP",
  "UNKNOWN_TRANSACTION",
  "UNKNOWN_MEMBER_ID",
  "NOT_FOUND",
  "TOPIC_ALREADY_EXISTS",
  "OFFSET_MISMATCH",
  "LOG_TRUNCATED",
  "FENCED_MEMBER",
  "FENCED_INSTANCE_ID",
  "NON_EMPTY_GROUP",
  "ELECTION_NOT_POSSIBLE",
  "MESSAGE_TOO_LARGE",
  "OFFSET_OUT_OF_RANGE",
  "IDEMPOTENCY_KEY_REUSED",
  "OUT_OF_ORDER_SEQUENCE_NUMBER",
  "INVALID_PRODUCER_EPOCH",
  "INVALID_PRODUCER_ID_MAPPING",
  "PRODUCER_FENCED",
  "INVALID_TXN_STATE",
  "INVALID_TRANSACTION_TIMEOUT",
] as const;

/** The same request may succeed later. */
const retriableCodes = [
  "THROTTLED",
  "CONCURRENT_TRANSACTIONS",
  "NOT_ENOUGH_REPLICAS",
  "NOT_ENOUGH_REPLICAS_AFTER_APPEND",
  "LEADER_NOT_AVAILABLE",
  "REPLICA_NOT_AVAILABLE",
  "REQUEST_TIMED_OUT",
  "STORAGE_ERROR",
] as const;

export const errorCodes = [...finalCodes, ...retriableCodes];

export type ErrorCode = (typeof errorCodes)[number];

/** What an error says beside its code and detail. */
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
    return retriableCodes.some((code) => code === this.code);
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
