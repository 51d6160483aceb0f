import { mapLimited } from "../../shared/concurrency.ts";
import type { Context } from "../../shared/ports/context.ts";
import { classicLimits } from "../../shared/protocol/groups/classic/state.ts";
import type { Cursor } from "../../shared/protocol/groups/cursor.ts";
import {
  expiresAt,
  type Group,
  type Member,
  partitionsOf,
  pushMemberId,
  topicNamesOf,
} from "../../shared/protocol/groups/group.ts";
import { partitionOf } from "../../shared/protocol/topic.ts";
import { callsAtOnceMax, readCursors } from "../../shared/store/table/cursors.ts";
import { findHead } from "../../shared/store/table/heads.ts";
import { findTopic } from "../../shared/store/table/topics.ts";
import { requireSettled } from "./admin.ts";
import {
  assignedPartitionsIn,
  consumerProtocolType,
  readClassicMembers,
  subscribedTopicsIn,
} from "./classic/describe.ts";
import { findView, type View } from "./classic/view.ts";
import { labelOf } from "./commit.ts";

/** A group's members, offsets and lag, in those of its topics that the caller may see. */
export async function describeGroup(ctx: Context, name: string, maySee: (topic: string) => boolean) {
  const { group, members } = await requireSettled(ctx, name);
  const view = group.classic && (await findView(ctx, name));
  if (view?.group.classic) return describeKafkaGroup(ctx, view, maySee);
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
    ...summaryOf(group),
    assignor: members[0]?.assignor ?? null,
    hiddenTopics: group.topics.filter(({ name }) => !maySee(name)).length,
    members: members.map(describeMember),
    offsets: offsets.filter((offset) => offset !== undefined),
  };
}

async function describeKafkaGroup(ctx: Context, view: View, maySee: (topic: string) => boolean) {
  const { group, classic } = view;
  const isConsumer = classic.protocolType === consumerProtocolType;
  const whole = (await readClassicMembers(ctx, view)).map(({ metadata, assignment, ...member }) => ({
    ...member,
    topics: (isConsumer && subscribedTopicsIn(metadata)) || [],
    assignment: isConsumer ? assignedPartitionsIn(assignment) : [],
  }));
  const members = whole.map((member) => ({
    ...member,
    topics: member.topics.filter(maySee),
    assignment: member.assignment.filter(({ topic }) => maySee(topic)),
  }));
  const owners = new Map(
    members.flatMap(({ memberId, assignment }) => assignment.map((it) => [labelOf(it), memberId])),
  );
  // The group lists a topic only from its first commit.
  const assigned = whole.flatMap(({ assignment }) => assignment.map(({ topic }) => topic));
  const allNames = [...new Set([...group.topics.map(({ name }) => name), ...assigned])].sort();
  const names = allNames.filter(maySee);
  const topics = await mapLimited(names.slice(0, classicLimits.topicsMax), callsAtOnceMax, (name) =>
    findTopic(ctx, name),
  );
  const ids = topics.flatMap((topic) =>
    topic ? Array.from({ length: topic.partitionCount }, (_, at) => partitionOf(topic, at)) : [],
  );
  const cursors = (await readCursors(ctx, group, ids)).filter(
    ({ id, committed }) => committed || owners.has(labelOf(id)),
  );
  const offsets = await mapLimited(cursors, callsAtOnceMax, (it) =>
    describeOffset(ctx, it, owners.get(labelOf(it.id))),
  );
  return {
    ...summaryOf(group),
    assignor: null,
    hiddenTopics: allNames.length - names.length,
    kafka: { state: classic.state, protocolType: classic.protocolType, assignor: classic.protocol ?? null },
    members,
    offsets: offsets.filter((offset) => offset !== undefined),
  };
}

/** A description in a few figures, for a list of groups. */
export function statusOf({ assignor, hiddenTopics, members, offsets }: Awaited<ReturnType<typeof describeGroup>>) {
  return {
    push: assignor === "push",
    members: members.length,
    lag: offsets.reduce((sum, { lag }) => sum + lag, 0),
    deletedUnread: offsets.reduce((sum, { deletedUnread }) => sum + deletedUnread, 0),
    failingPartitions: offsets.filter(({ failure }) => failure).length,
    hiddenTopics,
  };
}

/** A Kafka group shows the generation that its members know. */
export const summaryOf = ({ name, generation, paused, classic }: Group) => ({
  name,
  protocol: classic ? ("kafka" as const) : ("http" as const),
  generation: classic?.generation ?? generation,
  paused,
});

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
    deletedUnread: Math.max(0, head.visibleStart - offset),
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
