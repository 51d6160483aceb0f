import { errorCodes } from "../../../shared/kafka/wire/error-codes.ts";
import { GroupRefusal } from "../../../shared/protocol/groups/classic/state.ts";
import type { GatewayCall } from "../../context.ts";
import { errorCodeOf, expected } from "../../errors.ts";

/** For a whole request. Its answer has no room for a message, so what the code leaves unsaid is logged. */
export function groupErrorCode(call: GatewayCall, group: string, error: unknown): number {
  if (error instanceof GroupRefusal) return errorCodes[error.code];
  const { code, message } = expected(error);
  const isPlain = code === "FORBIDDEN" || code === "UNKNOWN_GROUP" || code === "NON_EMPTY_GROUP";
  if (!isPlain) call.ctx.engine.telemetry.log("warn", "A request to a group failed", { group, reason: message });
  return errorCodeOf(error, "group");
}

/** For one of the partitions or members that a request lists. */
export function itemErrorCode(refusal: Error | undefined): number {
  if (!refusal) return errorCodes.NONE;
  return refusal instanceof GroupRefusal ? errorCodes[refusal.code] : errorCodeOf(refusal, "topic");
}
