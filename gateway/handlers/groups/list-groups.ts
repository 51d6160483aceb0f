import * as service from "../../../engine/service/classic-groups.ts";
import { ListGroups } from "../../../shared/kafka/wire/apis.ts";
import type { ResponseOf } from "../../../shared/kafka/wire/schema.ts";
import { handler, serviceCall } from "../../context.ts";
import { errorCodeOf } from "../../errors.ts";
import { coordinatorOf } from "./find-coordinator.ts";

const groupType = "classic";

const passes = (filter: readonly string[], value: string): boolean =>
  filter.length === 0 || filter.some((wanted) => wanted.trim().toLowerCase() === value.toLowerCase());

/** Clients ask every node and join the answers, so each node lists only the groups that it is named for. */
export const listGroups = handler(ListGroups, async (request, call): Promise<ResponseOf<typeof ListGroups>> => {
  if (!passes(request.typesFilter, groupType)) return {};
  try {
    const found = await service.listGroups(
      serviceCall(call),
      (name) => coordinatorOf(call, name)?.nodeId === call.nodeId,
    );
    const groups = found
      .filter(({ state }) => passes(request.statesFilter, state))
      .map(({ name, protocolType, state }) => ({ groupId: name, protocolType, groupState: state, groupType }));
    return { groups };
  } catch (error) {
    return { errorCode: errorCodeOf(error, "group") };
  }
});
