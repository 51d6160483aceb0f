import * as service from "../../../engine/service/classic-offsets.ts";
import { OffsetFetch } from "../../../shared/kafka/wire/apis.ts";
import type { ResponseOf } from "../../../shared/kafka/wire/schema.ts";
import { GroupRefusal } from "../../../shared/protocol/groups/classic/state.ts";
import type { Cursor } from "../../../shared/protocol/groups/cursor.ts";
import { handler, serviceCall } from "../../context.ts";
import { groupErrorCode, itemErrorCode } from "./errors.ts";
import { flatten, nest } from "./partitions.ts";

const groupErrorSince = 2;

export const offsetFetch = handler(OffsetFetch, async (request, call): Promise<ResponseOf<typeof OffsetFetch>> => {
  const { groupId: group, requireStable } = request;
  const topics = request.topics?.map(({ name, partitionIndexes }) => ({
    name,
    partitions: partitionIndexes.map((partitionIndex) => ({ partitionIndex })),
  }));
  try {
    if (!topics)
      return {
        topics: byTopic(await service.fetchAllOffsets(serviceCall(call), { group }, requireStable), requireStable),
      };
    const found = await service.fetchOffsets(serviceCall(call), { group }, flatten(topics), requireStable);
    return { topics: nest(topics, (at) => answerOf(found[at], requireStable)) };
  } catch (error) {
    const errorCode = groupErrorCode(call, group, error);
    if (call.version >= groupErrorSince) return { errorCode };
    return { topics: nest(topics ?? [], () => ({ ...answerOf(undefined, false), errorCode })) };
  }
});

function answerOf(found: Cursor | Error | undefined, requireStable: boolean) {
  const isUnstable = requireStable && !(found instanceof Error) && found?.pending;
  const result = isUnstable ? new GroupRefusal("UNSTABLE_OFFSET_COMMIT") : found;
  const [cursor, refusal] = result instanceof Error ? [undefined, result] : [result, undefined];
  return {
    committedOffset: cursor?.committed?.offset ?? -1,
    committedLeaderEpoch: cursor?.committed?.leaderEpoch ?? -1,
    metadata: cursor?.metadata ?? "",
    errorCode: itemErrorCode(refusal),
  };
}

const byTopic = (cursors: readonly Cursor[], requireStable: boolean) =>
  [...new Set(cursors.map(({ id }) => id.topic))].map((name) => ({
    name,
    partitions: cursors
      .filter(({ id }) => id.topic === name)
      .map((cursor) => ({ partitionIndex: cursor.id.partition, ...answerOf(cursor, requireStable) })),
  }));
