import * as service from "../../../engine/service/classic-groups.ts";
import { mapLimited } from "../../../shared/concurrency.ts";
import { DescribeGroups } from "../../../shared/kafka/wire/apis.ts";
import type { ResponseOf } from "../../../shared/kafka/wire/schema.ts";
import { allows, onGroup } from "../../../shared/protocol/scopes.ts";
import { type GatewayCall, handler, serviceCall } from "../../context.ts";
import { groupErrorCode } from "./errors.ts";

type Described = NonNullable<ResponseOf<typeof DescribeGroups>["groups"]>[number];

/** Each group reads many items at once itself. */
export const groupsAtOnceMax = 4;

/** The bits of Kafka's operations READ, DELETE and DESCRIBE. */
const operationBits = [
  ["consume", 1 << 3],
  ["admin", 1 << 6],
  ["describe", 1 << 8],
] as const;

export const describeGroups = handler(DescribeGroups, async (request, call) => ({
  groups: await mapLimited(request.groups, groupsAtOnceMax, async (groupId): Promise<Described> => {
    try {
      const described = await describe(call, groupId);
      if (!request.includeAuthorizedOperations) return described;
      const allowed = operationBits.filter(([action]) => allows(call.principal, onGroup(action, groupId)));
      return { ...described, authorizedOperations: allowed.reduce((bits, [, bit]) => bits | bit, 0) };
    } catch (error) {
      return { groupId, errorCode: groupErrorCode(call, groupId, error) };
    }
  }),
}));

async function describe(call: GatewayCall, groupId: string): Promise<Described> {
  const group = await service.describeGroup(serviceCall(call), { group: groupId });
  if (!group) return { groupId, groupState: "Dead" };
  // As in Kafka, what a rebalance is about to change is left out.
  const isStable = group.state === "Stable";
  const members = group.members.map(({ memberId, instanceId = null, clientId, clientHost, metadata, assignment }) => ({
    memberId,
    groupInstanceId: instanceId,
    clientId,
    clientHost: clientHost && `/${clientHost}`,
    ...(isStable && { memberMetadata: metadata, memberAssignment: assignment }),
  }));
  if (isStable) call.lease.add(group.members.reduce((sum, it) => sum + it.metadata.length + it.assignment.length, 0));
  const protocolData = (isStable && group.protocol) || "";
  return { groupId, groupState: group.state, protocolType: group.protocolType, protocolData, members };
}
