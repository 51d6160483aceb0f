import * as service from "../../../engine/service/classic-offsets.ts";
import { OffsetDelete } from "../../../shared/kafka/wire/apis.ts";
import { handler, serviceCall } from "../../context.ts";
import { groupErrorCode, itemErrorCode } from "./errors.ts";
import { flatten, nest } from "./partitions.ts";

export const offsetDelete = handler(OffsetDelete, async ({ groupId: group, topics }, call) => {
  try {
    const refusals = await service.deleteOffsets(serviceCall(call), { group }, flatten(topics));
    if (refusals.includes(undefined)) call.ctx.audit(call, "deleteOffsets", { group });
    return { topics: nest(topics, (at) => ({ errorCode: itemErrorCode(refusals[at]) })) };
  } catch (error) {
    return { errorCode: groupErrorCode(call, group, error) };
  }
});
