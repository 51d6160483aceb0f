import { newProducerId } from "../../../engine/service/produce-batches.ts";
import { initProducer } from "../../../engine/service/transactional-producers.ts";
import { asLogError } from "../../../shared/errors.ts";
import { InitProducerId } from "../../../shared/kafka/wire/apis.ts";
import { errorCodes } from "../../../shared/kafka/wire/error-codes.ts";
import { type GatewayCall, handler, serviceCall } from "../../context.ts";
import { errorCodeOf } from "../../errors.ts";
import { transactionErrorCode } from "./errors.ts";

const fencedSince = 4;
const noProducer = { producerId: -1, producerEpoch: -1 };

export const initProducerId = handler(InitProducerId, async (request, call) => {
  const { transactionalId: name, transactionTimeoutMs: timeoutMs } = request;
  if (name === null) return initIdempotent(call);
  const current = request.producerId < 0 ? undefined : { producerId: request.producerId, epoch: request.producerEpoch };
  try {
    const { producerId, epoch } = await initProducer(serviceCall(call), { name, timeoutMs, current });
    return { producerId, producerEpoch: epoch };
  } catch (error) {
    return { ...noProducer, errorCode: transactionErrorCode(call, name, error, fencedSince) };
  }
});

/** As in Kafka, every call gives a new id at epoch 0. Clients raise the epoch themselves. */
async function initIdempotent(call: GatewayCall) {
  try {
    return { producerId: await newProducerId(serviceCall(call)), producerEpoch: 0 };
  } catch (error) {
    const refusal = asLogError(error);
    // The response has no room for a message.
    call.ctx.engine.telemetry.log("warn", `Refused a Kafka producer: ${refusal.message}`, { clientId: call.clientId });
    const errorCode = refusal.retriable ? errorCodes.COORDINATOR_LOAD_IN_PROGRESS : errorCodeOf(refusal, "cluster");
    return { ...noProducer, errorCode };
  }
}
