import * as service from "../../../engine/service/classic-members.ts";
import { SyncGroup } from "../../../shared/kafka/wire/apis.ts";
import { handler, serviceCall } from "../../context.ts";
import { groupErrorCode } from "./errors.ts";
import { identityOf } from "./identity.ts";

export const syncGroup = handler(SyncGroup, async (request, call) => {
  const group = request.groupId;
  const assignments = new Map(request.assignments.map(({ memberId, assignment }) => [memberId, assignment]));
  const sync = { ...identityOf(request), generation: request.generationId, assignments };
  try {
    return { assignment: await service.syncGroup(serviceCall(call), { group }, sync) };
  } catch (error) {
    return { errorCode: groupErrorCode(call, group, error) };
  }
});
