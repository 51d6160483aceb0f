import { mapLimited } from "../../shared/concurrency.ts";
import type { Context } from "../../shared/ports/context.ts";
import { released } from "../../shared/protocol/groups/cursor.ts";
import {
  type Group,
  hasClassicMembers,
  hasMembers,
  hasShape,
  isExpired,
  type Member,
  partitionsOf,
  rebalance,
  topicNamesOf,
} from "../../shared/protocol/groups/group.ts";
import { callsAtOnceMax, changeCursors, readCursors, removeCursors } from "../../shared/store/table/cursors.ts";
import { replaceGroup } from "../../shared/store/table/groups.ts";
import { expelMember, readMemberList } from "../../shared/store/table/members.ts";
import { findTopic, readTopicItem } from "../../shared/store/table/topics.ts";
import { findView } from "./classic/view.ts";
import { again, contend } from "./contend.ts";

/** A group together with its live members, other than those of Kafka's protocol. */
export type Settled = Readonly<{ group: Group; members: readonly Member[] }>;

/**
 * Brings a group in line with its members' items and with its topics, and writes nothing if it already is. Anyone may
 * run this at any time, so whatever a dead function left half done is finished by the next. Undefined if there is no
 * such group.
 */
export function settleGroup(
  ctx: Context,
  name: string,
  addedTopics: readonly string[] = [],
): Promise<Settled | undefined> {
  return contend(ctx, name, async () => {
    // Read the group before its members and topics. If the write then finds the group unchanged, no other request has
    // stored a newer view of them.
    const group = (await findView(ctx, name))?.group;
    if (!group) return undefined;
    const memberList = hasClassicMembers(group) ? [] : await readMemberList(ctx, group);
    const now = ctx.clock.now();
    const expired = memberList.filter((member) => isExpired(member, now));
    const expelled = await mapLimited(expired, callsAtOnceMax, (member) => expelMember(ctx, group, member));
    if (expelled.includes(false)) return again;
    for (const { id } of expired) ctx.telemetry.log("info", "A member's session expired", { group: name, member: id });

    const members = memberList.filter((member) => !expired.includes(member));
    const names = [...topicNamesIn({ group, members }, addedTopics)].sort();
    const found = await mapLimited(names, callsAtOnceMax, (topic) => readTopicItem(ctx, topic));
    const topics = found.flatMap((topic, at) =>
      topic && topic.name === names[at] && topic.partitionCount > 0 ? topic : [],
    );
    const next = rebalance(group, members, topics);
    if (next === group) return { group, members };
    await clearLeftovers(ctx, group, next);
    return (await replaceGroup(ctx, group, next)) ? { group: next, members } : again;
  });
}

export const topicNamesIn = ({ group, members }: Settled, added: readonly string[] = []): Set<string> =>
  new Set([...group.topics.map((topic) => topic.name), ...members.flatMap(topicNamesOf), ...added]);

/** By the time a group shows that a member is gone, no commit of that member's can land any more. */
async function clearLeftovers(ctx: Context, group: Group, next: Group): Promise<void> {
  const deleted = group.topics.filter((topic) => !next.topics.some(({ id }) => id === topic.id));
  await removeCursors(ctx, group, deleted.flatMap(partitionsOf));

  const departed = new Set<string | undefined>(group.members.filter((id) => !next.members.includes(id)));
  if (departed.size === 0) return;
  const cursors = await readCursors(ctx, group, next.topics.flatMap(partitionsOf));
  await changeCursors(ctx, group, cursors, (cursor) =>
    departed.has(cursor.owner) ? released(cursor, next.generation) : undefined,
  );
}

export const agreesWithMembers = (group: Group, memberList: readonly Member[], now: number): boolean =>
  hasMembers(group, memberList) && !memberList.some((member) => isExpired(member, now));

/** Asks the topic cache, so a mismatch is only a reason to settle the group. */
export async function agreesWithTopics(ctx: Context, group: Group, names: readonly string[]): Promise<boolean> {
  const verdicts = await mapLimited(names, callsAtOnceMax, async (name) => {
    const known = group.topics.find((topic) => topic.name === name);
    return hasShape(known, await findTopic(ctx, name));
  });
  return !verdicts.includes(false);
}
