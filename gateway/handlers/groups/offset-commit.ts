import * as service from "../../../engine/service/classic-offsets.ts";
import { OffsetCommit } from "../../../shared/kafka/wire/apis.ts";
import { handler, serviceCall } from "../../context.ts";
import { groupErrorCode, itemErrorCode } from "./errors.ts";
import { identityOf } from "./identity.ts";
import { commitsIn, nest } from "./partitions.ts";

/** `retentionTimeMs` is ignored, because offsets do not expire. */
export const offsetCommit = handler(OffsetCommit, async (request, call) => {
  const { groupId: group, topics } = request;
  const member = { ...identityOf(request), generation: request.generationIdOrMemberEpoch };
  try {
    const refusals = await service.commitOffsets(serviceCall(call), { group }, member, commitsIn(topics));
    return { topics: nest(topics, (at) => ({ errorCode: itemErrorCode(refusals[at]) })) };
  } catch (error) {
    const errorCode = groupErrorCode(call, group, error);
    return { topics: nest(topics, () => ({ errorCode })) };
  }
});
