import { mapLimited } from "../../shared/concurrency.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Cursor } from "../../shared/protocol/groups/cursor.ts";
import {
  expiresAt,
  type Member,
  partitionsOf,
  pushMemberId,
  topicNamesOf,
} from "../../shared/protocol/groups/group.ts";
import { callsAtOnceMax, readCursors } from "../../shared/store/table/cursors.ts";
import { findHead } from "../../shared/store/table/heads.ts";
import { requireSettled } from "./admin.ts";

/** A group's members, offsets and lag, in those of its topics that the caller may see. */
export async function describeGroup(ctx: Context, name: string, maySee: (topic: string) => boolean) {
  const { group, members } = await requireSettled(ctx, name);
  const subscribed = new Set(members.flatMap(topicNamesOf));
  const ids = group.topics.filter((topic) => maySee(topic.name)).flatMap(partitionsOf);
  const cursors = (await readCursors(ctx, group, ids)).filter(
    ({ id, committed }) => committed || subscribed.has(id.topic),
  );

  const isPush = group.members.includes(pushMemberId);
  /** A partition that nobody holds shows under the member that will take it at its next poll. */
  const ownerOf = ({ id, owner }: Cursor): string | null => {
    if (!isPush && owner !== undefined && group.members.includes(owner)) return owner;
    return group.topics.find((topic) => topic.id === id.topicId)?.targets[id.partition] ?? null;
  };
  const owners = cursors.map(ownerOf);
  const offsets = await mapLimited(cursors, callsAtOnceMax, (cursor, at) => describeOffset(ctx, cursor, owners[at]));
  const describeMember = (member: Member) => ({
    memberId: member.id,
    topics: topicNamesOf(member).filter(maySee),
    assignment: cursors
      .filter((_, at) => owners[at] === member.id)
      .map(({ id: { topic, partition } }) => ({ topic, partition })),
    sessionTimeoutMs: member.sessionTimeoutMs,
    expiresAt: expiresAt(member),
  });
  return {
    name,
    generation: group.generation,
    paused: group.paused,
    assignor: members[0]?.assignor ?? null,
    members: members.map(describeMember),
    offsets: offsets.filter((offset) => offset !== undefined),
  };
}

async function describeOffset(ctx: Context, cursor: Cursor, memberId: string | null = null) {
  const { id, committed, lastReset, failure } = cursor;
  const head = await findHead(ctx, id);
  if (!head) return undefined;
  const offset = committed?.offset ?? head.visibleStart;
  return {
    topic: id.topic,
    partition: id.partition,
    offset,
    committed: committed !== undefined,
    lag: Math.max(0, head.hw - Math.max(offset, head.visibleStart)),
    highWatermark: head.hw,
    memberId,
    lastReset,
    failure: failure && {
      error: failure.error,
      attempts: failure.attempts,
      since: failure.since,
      retryAt: failure.retryAt,
    },
  };
}
