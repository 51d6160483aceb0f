import { errorCodes } from "../../../shared/kafka/wire/error-codes.ts";
import { GroupRefusal } from "../../../shared/protocol/groups/classic/state.ts";
import { allows, onTransaction } from "../../../shared/protocol/scopes.ts";
import type { GatewayCall } from "../../context.ts";
import { errorCodeOf, expected } from "../../errors.ts";

/**
 * These answers have no room for a message, so the cause is logged. Versions before `fencedSince` do not know
 * PRODUCER_FENCED.
 */
export function transactionErrorCode(call: GatewayCall, transactionalId: string, error: unknown, fencedSince: number) {
  if (error instanceof GroupRefusal) return errorCodes[error.code];
  const { code, message: reason } = expected(error);
  call.ctx.engine.telemetry.log("warn", "A transactional producer was refused", { transactionalId, code, reason });
  if (code === "PRODUCER_FENCED" && call.version < fencedSince) return errorCodes.INVALID_PRODUCER_EPOCH;
  const lacksGroup = code === "FORBIDDEN" && allows(call.principal, onTransaction("produce", transactionalId));
  return errorCodeOf(error, lacksGroup ? "group" : "transaction");
}
