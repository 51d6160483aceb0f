// A classic group's offsets. A commit is checked against the group's item and lands in another, so it carries the
// group's generation as a stamp, and is refused by a cursor with a later one.

import { mapLimited } from "../../../shared/concurrency.ts";
import type { Context } from "../../../shared/ports/context.ts";
import { identifyCommitter, type MemberOfGeneration } from "../../../shared/protocol/groups/classic/requests.ts";
import { classicLimits, GroupRefusal } from "../../../shared/protocol/groups/classic/state.ts";
import { type Cursor, type KafkaCommit, stamped, withKafkaCommit } from "../../../shared/protocol/groups/cursor.ts";
import { type Group, hasPartition } from "../../../shared/protocol/groups/group.ts";
import type { PartitionId } from "../../../shared/protocol/head.ts";
import { callsAtOnceMax, changeCursor, changeCursors, readCursors } from "../../../shared/store/table/cursors.ts";
import { findOrCreateGroup, requireFormat2 } from "../../../shared/store/table/groups.ts";
import { findTopic } from "../../../shared/store/table/topics.ts";
import { again, contend } from "../contend.ts";
import { settleGroup } from "../settle.ts";
import { findView, renew } from "./view.ts";

export type PartitionCommit = KafkaCommit & Readonly<{ id: PartitionId }>;

/** Each partition is its own write, so after a refusal or a failure some of them may have been committed. */
export async function commitClassic(
  ctx: Context,
  name: string,
  identity: MemberOfGeneration,
  commits: readonly PartitionCommit[],
): Promise<void> {
  // The last commit for a partition counts.
  let open = [...new Map(commits.map((it) => [`${it.id.topicId} ${it.id.partition}`, it])).values()];
  await contend(ctx, name, async () => {
    const group = await admitCommit(ctx, name, identity, idsOf(open));
    if (group === again) return again;
    // What the group still does not list has been deleted since it was looked up.
    open = await writeCommits(
      ctx,
      group,
      open.filter(({ id }) => hasPartition(group, id)),
    );
    // A later stamp does not always mean that this member is fenced. The group says whether it is.
    return open.length > 0 ? again : undefined;
  });
}

const idsOf = (commits: readonly PartitionCommit[]): PartitionId[] => commits.map(({ id }) => id);

/** The group in a generation that allows the commit and lists its topics, which is how offsets are found again. */
export async function admitCommit(
  ctx: Context,
  name: string,
  identity: MemberOfGeneration,
  ids: readonly PartitionId[],
  identify = identifyCommitter,
): Promise<Group | typeof again> {
  await requireFormat2(ctx, "A Kafka group");
  const view = await findView(ctx, name);
  if (!view) {
    if (identity.generation >= 0) throw new GroupRefusal("ILLEGAL_GENERATION");
    await findOrCreateGroup(ctx, name);
    return again;
  }
  const { group, classic } = view;
  const member = identify(classic, identity);
  if (member) await renew(ctx, view, member);
  const unlisted = [...new Set(ids.filter((id) => !hasPartition(group, id)).map(({ topic }) => topic))];
  if (unlisted.length === 0 && group.members.length === 0) return group;

  await checkRoom(ctx, group, unlisted);
  const settled = await settleGroup(ctx, name, unlisted);
  if (settled?.group.id !== group.id) return again;
  if (settled.members.length > 0) throw new GroupRefusal("UNKNOWN_MEMBER_ID");
  identify(settled.group.classic ?? classic, identity);
  return settled.group;
}

async function checkRoom(ctx: Context, group: Group, added: readonly string[]): Promise<void> {
  const counts = new Map(group.topics.map(({ name, targets }) => [name, targets.length]));
  const fresh = added.filter((name) => !counts.has(name));
  for (const topic of await mapLimited(fresh, callsAtOnceMax, (name) => findTopic(ctx, name))) {
    if (topic) counts.set(topic.name, topic.partitionCount);
  }
  const partitions = [...counts.values()].reduce((sum, count) => sum + count, 0);
  const isFull = counts.size > classicLimits.topicsMax || partitions > classicLimits.partitionsMax;
  if (fresh.length > 0 && isFull) throw new GroupRefusal("INVALID_COMMIT_OFFSET_SIZE");
}

/** The one place where Kafka's clients change a cursor's offset. Gives the commits that met a later stamp. */
export async function writeCommits(
  ctx: Context,
  group: Group,
  commits: readonly PartitionCommit[],
): Promise<PartitionCommit[]> {
  const cursors = await readCursors(ctx, group, idsOf(commits));
  const refused = await mapLimited(commits, callsAtOnceMax, async (commit, at) => {
    const seen = cursors[at];
    if (!seen) return [];
    let isRefused = false;
    await changeCursor(ctx, group, seen, (cursor) => {
      isRefused = cursor.generation > group.generation;
      return isRefused ? undefined : withKafkaCommit(cursor, commit, group);
    });
    return isRefused ? [commit] : [];
  });
  return refused.flat();
}

/**
 * Reads cursors for a member that may be about to take them over, in the order of `ids`. The first read after a
 * rebalance stamps them, so a stalled commit by a former owner either shows in the answer or never lands.
 */
export async function readOffsets(ctx: Context, group: Group, ids: readonly PartitionId[]): Promise<Cursor[]> {
  const fencedAt = group.fencedAt ?? 0;
  return changeCursors(ctx, group, await readCursors(ctx, group, ids), (cursor) =>
    cursor.generation < fencedAt && hasPartition(group, cursor.id) ? stamped(cursor, fencedAt) : undefined,
  );
}
