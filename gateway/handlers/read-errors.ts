import { WrongLeaderEpoch } from "../../engine/leader/leader-epoch.ts";
import { LogError } from "../../shared/errors.ts";
import { errorCodes } from "../../shared/kafka/wire/error-codes.ts";
import { errorCodeOf, expected } from "../errors.ts";

/** For the APIs that consumers read with. Java's consumer throws on a passing failure under any other code. */
export function readErrorCodeOf(error: unknown): number {
  const refusal = expected(error);
  if (refusal instanceof WrongLeaderEpoch) {
    return refusal.isAhead ? errorCodes.UNKNOWN_LEADER_EPOCH : errorCodes.FENCED_LEADER_EPOCH;
  }
  if (refusal.code === "LEADER_NOT_AVAILABLE" || refusal.code === "LOG_TRUNCATED") {
    return errorCodes.NOT_LEADER_OR_FOLLOWER;
  }
  return refusal instanceof LogError && refusal.retriable ? errorCodes.KAFKA_STORAGE_ERROR : errorCodeOf(refusal);
}
