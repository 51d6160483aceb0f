import * as service from "../../../engine/service/classic-members.ts";
import { LeaveGroup } from "../../../shared/kafka/wire/apis.ts";
import type { ResponseOf } from "../../../shared/kafka/wire/schema.ts";
import { handler, serviceCall } from "../../context.ts";
import { groupErrorCode, itemErrorCode } from "./errors.ts";
import { identityOf } from "./identity.ts";

const listsMembersSince = 3;

export const leaveGroup = handler(LeaveGroup, async (request, call): Promise<ResponseOf<typeof LeaveGroup>> => {
  const group = request.groupId;
  const isList = call.version >= listsMembersSince;
  const members = isList ? request.members : [{ memberId: request.memberId, groupInstanceId: null }];
  try {
    const refusals = await service.leaveGroup(serviceCall(call), { group }, members.map(identityOf));
    if (!isList) return { errorCode: itemErrorCode(refusals[0]) };
    return { members: members.map((member, at) => ({ ...member, errorCode: itemErrorCode(refusals[at]) })) };
  } catch (error) {
    return { errorCode: groupErrorCode(call, group, error) };
  }
});
