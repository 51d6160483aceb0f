import { mapLimited } from "../../shared/concurrency.ts";
import { LogError, quote } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { MemberId } from "../../shared/protocol/groups/assignment.ts";
import type { AssignorName } from "../../shared/protocol/groups/assignors.ts";
import {
  type Group,
  groupLimits,
  hasClassicMembers,
  instanceOf,
  isExpired,
  type Member,
  memberIdFor,
  type ResetPolicy,
  topicNamesOf,
} from "../../shared/protocol/groups/group.ts";
import { checkGroupName } from "../../shared/protocol/groups/name.ts";
import { readableEnd } from "../../shared/protocol/stability.ts";
import { partitionOf, type Topic } from "../../shared/protocol/topic.ts";
import { callsAtOnceMax, changeCursor, readCursors } from "../../shared/store/table/cursors.ts";
import { findOrCreateGroup } from "../../shared/store/table/groups.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { putMember, readMemberList, removeMember } from "../../shared/store/table/members.ts";
import { requireTopic } from "../../shared/store/table/topics.ts";
import { attempt } from "../../shared/store-error.ts";
import { checkNoClassicMembers } from "./admin.ts";
import { findView } from "./classic/view.ts";
import { again, contend } from "./contend.ts";
import { findSession, type MemberCall } from "./member-session.ts";
import { type Settled, settleGroup, topicNamesIn } from "./settle.ts";

export type JoinRequest = Readonly<{
  group: string;
  topics: readonly string[];
  /** By default that of the present members, and sticky for the first. */
  assignor?: AssignorName;
  sessionTimeoutMs: number;
  reset: ResetPolicy;
  /** Kafka's `group.instance.id`. The member takes the place of an earlier one with the same. */
  instanceId?: string;
}>;

const memberIdLength = 16;

export async function joinGroup(ctx: Context, request: JoinRequest): Promise<MemberId> {
  const { group: name, reset, sessionTimeoutMs, instanceId } = request;
  checkGroupName(name);
  const topics = await mapLimited([...new Set(request.topics)], callsAtOnceMax, (topic) => requireTopic(ctx, topic));
  return contend(ctx, name, async () => {
    const stored = await findOrCreateGroup(ctx, name);
    // Kafka's members may all have expired.
    const group = hasClassicMembers(stored) ? (await findView(ctx, name))?.group : stored;
    if (!group) return again;
    checkNoClassicMembers(group, "none can join over HTTP");
    const live = (await readMemberList(ctx, group)).filter((member) => !isExpired(member, ctx.clock.now()));
    const replaced = live.filter(({ id }) => instanceId !== undefined && instanceOf(id) === instanceId);
    const members = live.filter((member) => !replaced.includes(member));
    const assignor = chooseAssignor({ group, members }, request.assignor);
    checkRoom({ group, members }, topics);
    if (reset === "latest") {
      const subscribed = live.flatMap(topicNamesOf);
      const unread = topics.filter((topic) => !subscribed.includes(topic.name));
      await startAtEnd(ctx, group, unread);
    }
    const member: Member = {
      id: memberIdFor(instanceId, ctx.random.text(memberIdLength)),
      topics: topics.map(({ name, id }) => ({ name, id })),
      assignor,
      reset,
      sessionTimeoutMs,
      renewedAt: ctx.clock.now(),
      generation: 0,
    };
    try {
      await mapLimited(replaced, callsAtOnceMax, ({ id }) => removeMember(ctx, group, id));
      await putMember(ctx, group, member);
      const settled = await settleGroup(ctx, name);
      if (settled) checkNoClassicMembers(settled.group, "none can join over HTTP");
      return settled?.group.members.includes(member.id) ? member.id : again;
    } catch (error) {
      // Nobody learns this member's id, so it would keep its share from the others for a whole session.
      await attempt(removeMember(ctx, group, member.id));
      throw error;
    }
  });
}

function chooseAssignor({ group, members }: Settled, wanted: AssignorName | undefined): AssignorName {
  const present = members[0]?.assignor;
  if (present === "push") {
    throw new LogError("NON_EMPTY_GROUP", `The group ${quote(group.name)} belongs to a push consumer`);
  }
  if (present && wanted && present !== wanted) {
    throw new LogError("INVALID_REQUEST", `assignor is ${wanted}, but the group's members use ${present}`);
  }
  return present ?? wanted ?? "sticky";
}

function checkRoom(settled: Settled, topics: readonly Topic[]): void {
  const names = topics.map((topic) => topic.name);
  checkLimit("members", settled.members.length + 1, groupLimits.membersMax);
  checkLimit("topics", topicNamesIn(settled, names).size, groupLimits.topicsMax);
  const counts = new Map(settled.group.topics.map(({ name, targets }) => [name, targets.length]));
  // Topics that have grown past the limit since do not keep members out.
  if (names.every((name) => counts.has(name))) return;
  for (const { name, partitionCount } of topics) counts.set(name, partitionCount);
  const total = [...counts.values()].reduce((sum, count) => sum + count);
  checkLimit("partitions", total, groupLimits.partitionsMax);
}

export function checkLimit(what: string, count: number, max: number): void {
  if (count > max) throw new LogError("INVALID_REQUEST", `The group would have ${count} ${what}; the limit is ${max}`);
}

/**
 * Commits the present end of each partition that has no offset yet. Storing it now means that a lost response skips
 * nothing, and that a partition added later is read from its first record.
 */
export async function startAtEnd(ctx: Context, group: Group, topics: readonly Topic[]): Promise<void> {
  const ids = topics.flatMap((topic) =>
    Array.from({ length: topic.partitionCount }, (_, partition) => partitionOf(topic, partition)),
  );
  const unset = (await readCursors(ctx, group, ids)).filter((cursor) => !cursor.committed);
  await mapLimited(unset, callsAtOnceMax, async (seen) => {
    const head = await readHead(ctx, seen.id);
    await changeCursor(ctx, group, seen, (cursor) =>
      cursor.committed || cursor.version !== seen.version
        ? undefined
        : { ...cursor, committed: { offset: readableEnd(head), leaderEpoch: head.leaderEpoch } },
    );
  });
}

export async function leaveGroup(ctx: Context, call: MemberCall): Promise<void> {
  const { group } = await findSession(ctx, call);
  await removeMember(ctx, group, call.memberId);
  await settleGroup(ctx, group.name);
}
