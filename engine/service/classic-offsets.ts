// A group's offsets as Kafka's clients use them. One partition's refusal does not hold up the others.

import { mapLimited } from "../../shared/concurrency.ts";
import { LogError } from "../../shared/errors.ts";
import type { MemberOfGeneration } from "../../shared/protocol/groups/classic/requests.ts";
import { classicLimits, GroupRefusal } from "../../shared/protocol/groups/classic/state.ts";
import type { Cursor, KafkaCommit } from "../../shared/protocol/groups/cursor.ts";
import { type Group, partitionsOf } from "../../shared/protocol/groups/group.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import { type Action, allows, onTopic } from "../../shared/protocol/scopes.ts";
import type { Topic } from "../../shared/protocol/topic.ts";
import { callsAtOnceMax } from "../../shared/store/table/cursors.ts";
import { findGroup } from "../../shared/store/table/groups.ts";
import { findTopic, partitionIn, unknownTopic } from "../../shared/store/table/topics.ts";
import { Deadline } from "../../shared/waiting.ts";
import { deleteOffsets as deleteInGroup } from "../groups/classic/delete-offsets.ts";
import { commitClassic, type PartitionCommit, readOffsets } from "../groups/classic/offsets.ts";
import { settlePending } from "../transactions/offsets.ts";
import type { Call, PartitionName } from "./call.ts";
import { classicOperation } from "./classic-members.ts";

export type PartitionRefusal = LogError | GroupRefusal;

/** Checks the scope on each partition and looks it up, keeping their order. */
export async function lookUp({ ctx, caller }: Call, action: Action, partitions: readonly PartitionName[]) {
  const names = [...new Set(partitions.map(({ topic }) => topic))];
  const found = await mapLimited(names, callsAtOnceMax, async (name) => {
    if (allows(caller, onTopic(action, name))) return [name, await findTopic(ctx, name)] as const;
    return [name, new LogError("FORBIDDEN", `This needs the scope ${action} on topic:${name}`)] as const;
  });
  const topics = new Map<string, Topic | LogError | undefined>(found);
  return partitions.map(({ topic: name, partition }): PartitionId | LogError => {
    const topic = topics.get(name) ?? unknownTopic(name);
    return topic instanceof LogError ? topic : partitionIn(topic, partition);
  });
}

export const isFound = (id: PartitionId | Error): id is PartitionId => !(id instanceof Error);

export type SentCommit = PartitionName & KafkaCommit;

/** Hands the commits that are fit to `write`, and gives each partition's refusal, if any. Needs `consume` on the topics. */
export async function checkCommits(
  call: Call,
  offsets: readonly SentCommit[],
  write: (commits: readonly PartitionCommit[]) => Promise<void>,
): Promise<(PartitionRefusal | undefined)[]> {
  const ids = await lookUp(call, "consume", offsets);
  const checked = offsets.map(({ offset, leaderEpoch, metadata }, at) => {
    const id = ids[at];
    if (!id || id instanceof LogError) return id;
    const fits = metadata.length <= classicLimits.commitMetadataLengthMax;
    return fits ? { id, offset, leaderEpoch, metadata } : new GroupRefusal("OFFSET_METADATA_TOO_LARGE");
  });
  const commits = checked.flatMap((commit) => (!commit || commit instanceof Error ? [] : commit));
  if (commits.length > 0) await write(commits);
  return checked.map((commit) => (commit instanceof Error ? commit : undefined));
}

export const commitOffsets = classicOperation(
  "consume",
  (call, group, member: MemberOfGeneration, offsets: readonly SentCommit[]) =>
    checkCommits(call, offsets, (commits) => commitClassic(call.ctx, group, member, commits)),
);

const settlingMsMax = 5_000;

/** A reader that must not miss a transaction's offsets first ends those that are overdue or already decided. */
async function readCursors({ ctx }: Call, group: Group, ids: readonly PartitionId[], requireStable: boolean) {
  const cursors = await readOffsets(ctx, group, ids);
  if (!requireStable) return cursors;
  const deadline = new Deadline(ctx.clock, settlingMsMax);
  return mapLimited(cursors, callsAtOnceMax, (cursor) => settlePending(ctx, group, cursor, deadline));
}

/** In the order asked. An unknown group, topic or partition has no cursor. Also needs `describe` on the topics. */
export const fetchOffsets = classicOperation(
  "describe",
  async (call, name, partitions: readonly PartitionName[], requireStable: boolean) => {
    const [group, ids] = await Promise.all([findGroup(call.ctx, name), lookUp(call, "describe", partitions)]);
    const cursors = (group ? await readCursors(call, group, ids.filter(isFound), requireStable) : []).values();
    return ids.map((id): Cursor | LogError | undefined => {
      if (isFound(id)) return cursors.next().value;
      return id.code === "FORBIDDEN" ? id : undefined;
    });
  },
);

/** Every cursor with an offset, in the topics that the caller may describe. */
export const fetchAllOffsets = classicOperation("describe", async (call, name, requireStable: boolean) => {
  const { ctx, caller } = call;
  const group = await findGroup(ctx, name);
  if (!group) return [];
  const visible = group.topics.filter((topic) => allows(caller, onTopic("describe", topic.name)));
  const live = await mapLimited(visible, callsAtOnceMax, async (topic) =>
    (await findTopic(ctx, topic.name))?.id === topic.id ? partitionsOf(topic) : [],
  );
  return (await readCursors(call, group, live.flat(), requireStable)).filter(
    ({ committed, pending }) => committed || (requireStable && pending),
  );
});

/** Gives each partition's refusal, if any. Also needs `consume` on the topics. */
export const deleteOffsets = classicOperation("admin", async (call, group, partitions: readonly PartitionName[]) => {
  const ids = await lookUp(call, "consume", partitions);
  const subscribed = await deleteInGroup(call.ctx, group, ids.filter(isFound));
  return ids.map((id): PartitionRefusal | undefined => {
    if (!isFound(id)) return id;
    return subscribed.has(id.topic) ? new GroupRefusal("GROUP_SUBSCRIBED_TO_TOPIC") : undefined;
  });
});
