import { newProducerId } from "../../engine/service/produce-batches.ts";
import { asLogError } from "../../shared/errors.ts";
import { InitProducerId } from "../../shared/kafka/wire/apis.ts";
import { errorCodes } from "../../shared/kafka/wire/error-codes.ts";
import { handler, serviceCall } from "../context.ts";
import { errorCodeOf } from "../errors.ts";

/** As in Kafka, every call gives a new id at epoch 0. Clients raise the epoch themselves. */
export const initProducerId = handler(InitProducerId, async ({ transactionalId }, call) => {
  const refuse = (errorCode: number, reason: string) => {
    // The response has no room for a message.
    call.ctx.engine.telemetry.log("warn", `Refused a Kafka producer: ${reason}`, { clientId: call.clientId });
    return { errorCode, producerId: -1, producerEpoch: -1 };
  };
  if (transactionalId !== null) {
    return refuse(errorCodes.UNSUPPORTED_VERSION, "transactions are not supported; unset transactional.id");
  }
  try {
    return { producerId: await newProducerId(serviceCall(call)), producerEpoch: 0 };
  } catch (error) {
    const refusal = asLogError(error);
    const errorCode = refusal.retriable ? errorCodes.COORDINATOR_LOAD_IN_PROGRESS : errorCodeOf(refusal, "cluster");
    return refuse(errorCode, refusal.message);
  }
});
