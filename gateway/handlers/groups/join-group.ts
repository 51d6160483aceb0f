import * as service from "../../../engine/service/classic-members.ts";
import { JoinGroup } from "../../../shared/kafka/wire/apis.ts";
import { errorCodes } from "../../../shared/kafka/wire/error-codes.ts";
import type { ResponseOf } from "../../../shared/kafka/wire/schema.ts";
import { handler, serviceCall } from "../../context.ts";
import { groupErrorCode } from "./errors.ts";
import { identityOf } from "./identity.ts";

const confirmsIdSince = 4;

export const joinGroup = handler(JoinGroup, async (request, call): Promise<ResponseOf<typeof JoinGroup>> => {
  const { groupId: group, sessionTimeoutMs, rebalanceTimeoutMs } = request;
  const join = {
    ...identityOf(request),
    clientId: call.clientId,
    clientHost: call.clientAddress,
    sessionTimeoutMs,
    // Version 0 has no rebalance timeout.
    rebalanceTimeoutMs: rebalanceTimeoutMs < 0 ? sessionTimeoutMs : rebalanceTimeoutMs,
    protocolType: request.protocolType,
    protocols: request.protocols,
    mustConfirmId: call.version >= confirmsIdSince,
  };
  try {
    const { memberId, generation } = await service.joinGroup(serviceCall(call), { group }, join);
    if (!generation) return { errorCode: errorCodes.MEMBER_ID_REQUIRED, memberId };
    const { id, protocol, leader } = generation;
    const members = generation.members.map(({ memberId, instanceId = null, metadata }) => ({
      memberId,
      groupInstanceId: instanceId,
      metadata,
    }));
    return { generationId: id, protocolName: protocol, leader, memberId, members };
  } catch (error) {
    return { errorCode: groupErrorCode(call, group, error), memberId: request.memberId };
  }
});
