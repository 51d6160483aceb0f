import * as service from "../../../engine/service/classic-members.ts";
import { Heartbeat } from "../../../shared/kafka/wire/apis.ts";
import { errorCodes } from "../../../shared/kafka/wire/error-codes.ts";
import { handler, serviceCall } from "../../context.ts";
import { groupErrorCode } from "./errors.ts";
import { identityOf } from "./identity.ts";

export const heartbeat = handler(Heartbeat, async (request, call) => {
  const group = request.groupId;
  try {
    await service.heartbeat(serviceCall(call), { group }, { ...identityOf(request), generation: request.generationId });
    return { errorCode: errorCodes.NONE };
  } catch (error) {
    return { errorCode: groupErrorCode(call, group, error) };
  }
});
