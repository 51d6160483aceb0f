import * as service from "../../../engine/service/classic-groups.ts";
import { mapLimited } from "../../../shared/concurrency.ts";
import { DeleteGroups } from "../../../shared/kafka/wire/apis.ts";
import { errorCodes } from "../../../shared/kafka/wire/error-codes.ts";
import { handler, serviceCall } from "../../context.ts";
import { groupsAtOnceMax } from "./describe-groups.ts";
import { groupErrorCode } from "./errors.ts";

export const deleteGroups = handler(DeleteGroups, async ({ groupsNames }, call) => ({
  results: await mapLimited([...new Set(groupsNames)], groupsAtOnceMax, async (groupId) => {
    try {
      await service.deleteGroup(serviceCall(call), { group: groupId });
      call.ctx.audit(call, "deleteGroup", { group: groupId });
      return { groupId, errorCode: errorCodes.NONE };
    } catch (error) {
      return { groupId, errorCode: groupErrorCode(call, groupId, error) };
    }
  }),
}));
