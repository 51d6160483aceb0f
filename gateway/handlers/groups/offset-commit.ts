import * as service from "../../../engine/service/classic-offsets.ts";
import { OffsetCommit } from "../../../shared/kafka/wire/apis.ts";
import { unknownEpoch } from "../../../shared/protocol/groups/cursor.ts";
import { handler, serviceCall } from "../../context.ts";
import { groupErrorCode, itemErrorCode } from "./errors.ts";
import { identityOf } from "./identity.ts";
import { flatten, nest } from "./partitions.ts";

/** `retentionTimeMs` is ignored, because offsets do not expire. */
export const offsetCommit = handler(OffsetCommit, async (request, call) => {
  const { groupId: group, topics } = request;
  const member = { ...identityOf(request), generation: request.generationIdOrMemberEpoch };
  const offsets = flatten(topics).map(({ topic, partition, sent }) => ({
    topic,
    partition,
    offset: sent.committedOffset,
    leaderEpoch: Math.max(unknownEpoch, sent.committedLeaderEpoch),
    metadata: sent.committedMetadata ?? "",
  }));
  try {
    const refusals = await service.commitOffsets(serviceCall(call), { group }, member, offsets);
    return { topics: nest(topics, (at) => ({ errorCode: itemErrorCode(refusals[at]) })) };
  } catch (error) {
    const errorCode = groupErrorCode(call, group, error);
    return { topics: nest(topics, () => ({ errorCode })) };
  }
});
