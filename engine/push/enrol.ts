import { mapLimited } from "../../shared/concurrency.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Consumer } from "../../shared/protocol/groups/consumer.ts";
import {
  type Group,
  hasClassicMembers,
  isExpired,
  pushMemberId,
  topicNamesOf,
} from "../../shared/protocol/groups/group.ts";
import { callsAtOnceMax } from "../../shared/store/table/cursors.ts";
import { findGroup, findOrCreateGroup } from "../../shared/store/table/groups.ts";
import { putMember, readMemberList, removeMember } from "../../shared/store/table/members.ts";
import { findTopic } from "../../shared/store/table/topics.ts";
import { findView } from "../groups/classic/view.ts";
import { startAtEnd } from "../groups/membership.ts";
import { settleGroup } from "../groups/settle.ts";

/** Every sweep renews it. A consumer that is removed leaves an ordinary empty group this much later. */
const sessionTimeoutMs = 5 * 60_000;

/** Makes the consumer its group's member, or renews it. Undefined while other members hold the group. */
export async function enrol(ctx: Context, consumer: Consumer): Promise<Group | undefined> {
  const group = (await findView(ctx, consumer.group))?.group ?? (await findOrCreateGroup(ctx, consumer.group));
  const memberList = await readMemberList(ctx, group);
  const present = memberList.find(({ id }) => id === pushMemberId);
  const isTaken =
    hasClassicMembers(group) || memberList.some((member) => member !== present && !isExpired(member, ctx.clock.now()));
  const enrolled = present ? topicNamesOf(present) : [];
  if (present && (isTaken || enrolled.join() !== consumer.topics.join())) await withdraw(ctx, consumer);
  if (isTaken) return undefined;

  if (consumer.startingPosition === "latest") {
    const known = [...enrolled, ...group.topics.map(({ name }) => name)];
    const names = consumer.topics.filter((name) => !known.includes(name));
    const found = await mapLimited(names, callsAtOnceMax, (name) => findTopic(ctx, name));
    const topics = found.filter((topic) => topic !== undefined);
    await startAtEnd(ctx, group, topics);
  }
  await putMember(ctx, group, {
    id: pushMemberId,
    topics: consumer.topics.map((name) => ({ name, id: null })),
    assignor: "push",
    reset: "earliest",
    sessionTimeoutMs,
    renewedAt: ctx.clock.now(),
    generation: 0,
  });
  const settled = await settleGroup(ctx, group.name);
  return settled && !hasClassicMembers(settled.group) ? settled.group : undefined;
}

/** Leaves the consumer's group empty, with its offsets. */
export async function withdraw(ctx: Context, consumer: Consumer): Promise<void> {
  const group = await findGroup(ctx, consumer.group);
  if (!group) return;
  await removeMember(ctx, group, pushMemberId);
  await settleGroup(ctx, group.name);
}
