// Turns the engine's refusals into Kafka's error codes. A bug is thrown on, which closes the connection.
import { asLogError, type ErrorCode, LogError } from "../shared/errors.ts";
import { CorruptData } from "../shared/kafka/record.ts";
import { errorCodes } from "../shared/kafka/wire/error-codes.ts";

export type KafkaErrorName = keyof typeof errorCodes;

/** What a request is about. Kafka names some errors after it. */
export type Subject = "topic" | "group" | "transaction" | "cluster";

/** The two fields that most of Kafka's results have. */
export type Status = Readonly<{ errorCode: number; errorMessage: string | null }>;

export const success: Status = { errorCode: errorCodes.NONE, errorMessage: null };

/** A refusal that only Kafka's protocol has a code for. */
export class KafkaError extends Error {
  override readonly name = "KafkaError";
  readonly code: KafkaErrorName;

  constructor(code: KafkaErrorName, detail: string) {
    super(detail);
    this.code = code;
  }
}

/** Every other code has the same name in Kafka. */
const renamed: Partial<Record<ErrorCode, KafkaErrorName>> & Record<Exclude<ErrorCode, KafkaErrorName>, KafkaErrorName> =
  {
    INVALID_TOPIC: "INVALID_TOPIC_EXCEPTION",
    UNAUTHENTICATED: "SASL_AUTHENTICATION_FAILED",
    FORBIDDEN: "TOPIC_AUTHORIZATION_FAILED",
    UNKNOWN_BROKER: "INVALID_REPLICA_ASSIGNMENT",
    UNKNOWN_GROUP: "GROUP_ID_NOT_FOUND",
    UNKNOWN_TRANSACTION: "TRANSACTIONAL_ID_NOT_FOUND",
    NOT_FOUND: "UNKNOWN_TOPIC_OR_PARTITION",
    OFFSET_MISMATCH: "INVALID_REQUEST",
    IDEMPOTENCY_KEY_REUSED: "INVALID_REQUEST",
    // A consumer answers this by asking where its epoch ended.
    LOG_TRUNCATED: "FENCED_LEADER_EPOCH",
    FENCED_MEMBER: "ILLEGAL_GENERATION",
    ELECTION_NOT_POSSIBLE: "ELIGIBLE_LEADERS_NOT_AVAILABLE",
    // Every client retries this, in every version, which is not so of THROTTLING_QUOTA_EXCEEDED.
    THROTTLED: "KAFKA_STORAGE_ERROR",
    STORAGE_ERROR: "KAFKA_STORAGE_ERROR",
  };

const forbidden = {
  topic: "TOPIC_AUTHORIZATION_FAILED",
  group: "GROUP_AUTHORIZATION_FAILED",
  transaction: "TRANSACTIONAL_ID_AUTHORIZATION_FAILED",
  cluster: "CLUSTER_AUTHORIZATION_FAILED",
} as const;

/** The refusal that an expected failure amounts to. */
export function expected(error: unknown): LogError | KafkaError {
  if (error instanceof KafkaError) return error;
  return error instanceof CorruptData ? new LogError("STORAGE_ERROR", error.message) : asLogError(error);
}

export function errorNameOf(error: unknown, subject: Subject = "topic"): KafkaErrorName {
  const refusal = expected(error);
  if (refusal instanceof KafkaError) return refusal.code;
  if (refusal.code === "FORBIDDEN") return forbidden[subject];
  // The only passing failure that clients retry in all of the group and transaction APIs.
  const hasCoordinator =
    subject === "group" || (subject === "transaction" && refusal.code !== "CONCURRENT_TRANSACTIONS");
  if (hasCoordinator && refusal.retriable) return "COORDINATOR_NOT_AVAILABLE";
  return renamed[refusal.code] ?? (refusal.code as KafkaErrorName);
}

export const errorCodeOf = (error: unknown, subject?: Subject): number => errorCodes[errorNameOf(error, subject)];

/** A string on the wire holds 32,767 bytes. */
const messageLengthMax = 2_000;

export function statusOf(error: unknown, subject?: Subject): Status {
  return { errorCode: errorCodeOf(error, subject), errorMessage: expected(error).message.slice(0, messageLengthMax) };
}

/** What `work` gives, with no error; or else only the error. */
export async function withStatus<Result extends object>(
  work: () => Promise<Result | undefined>,
  subject?: Subject,
): Promise<Status & Partial<Result>> {
  let result: Partial<Result> = {};
  try {
    result = (await work()) ?? result;
    return { ...success, ...result };
  } catch (error) {
    return { ...result, ...statusOf(error, subject) };
  }
}
