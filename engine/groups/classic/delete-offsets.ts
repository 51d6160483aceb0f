import type { Context } from "../../../shared/ports/context.ts";
import { GroupRefusal } from "../../../shared/protocol/groups/classic/state.ts";
import { unknownEpoch } from "../../../shared/protocol/groups/cursor.ts";
import { hasPartition, topicNamesOf } from "../../../shared/protocol/groups/group.ts";
import type { PartitionId } from "../../../shared/protocol/head.ts";
import { unknownGroup } from "../../../shared/store/table/groups.ts";
import { requireSettled } from "../admin.ts";
import { again, contend } from "../contend.ts";
import { consumerProtocolType, readClassicMembers, subscribedTopicsIn } from "./describe.ts";
import { writeCommits } from "./offsets.ts";
import { findView, type View } from "./view.ts";

/** Deletes offsets, except in topics that members subscribe to. Gives those topics. */
export function deleteOffsets(ctx: Context, name: string, ids: readonly PartitionId[]): Promise<Set<string>> {
  return contend(ctx, name, async () => {
    const { group, members } = await requireSettled(ctx, name);
    const view = await findView(ctx, name);
    if (!view) throw unknownGroup(name);
    if (view.group.generation !== group.generation) return again;
    const subscribed = new Set([...members.flatMap(topicNamesOf), ...(await classicSubscriptions(ctx, view))]);
    // The cursor stays, with its stamp, so that a stalled commit cannot bring the offset back.
    const removals = ids
      .filter((id) => hasPartition(group, id) && !subscribed.has(id.topic))
      .map((id) => ({ id, offset: -1, leaderEpoch: unknownEpoch, metadata: "" }));
    return (await writeCommits(ctx, group, removals)).length > 0 ? again : subscribed;
  });
}

async function classicSubscriptions(ctx: Context, view: View): Promise<string[]> {
  return (await readClassicMembers(ctx, view)).flatMap(({ metadata }) => {
    const topics = view.classic.protocolType === consumerProtocolType && subscribedTopicsIn(metadata);
    if (!topics) throw new GroupRefusal("NON_EMPTY_GROUP");
    return topics;
  });
}
