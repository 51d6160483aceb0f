import { LogError } from "../../shared/errors.ts";
import type { SentOffset } from "../../shared/protocol/groups/cursor.ts";
import { allows, authorize, onTopic, type Principal, type Scope } from "../../shared/protocol/scopes.ts";
import { leaveClassic } from "../groups/classic/session.ts";
import * as commit from "../groups/commit.ts";
import type { RecordSink } from "../groups/gather.ts";
import * as membership from "../groups/membership.ts";
import { poll } from "../groups/poll.ts";
import type { PollRequest } from "../groups/poll-read.ts";
import { setOffsets } from "../groups/reset.ts";
import { type Call, type GroupName, groupScope, operation } from "./call.ts";

// What a group's members do. Each operation needs `consume` on the group, and on the topics that it touches.

type MemberName = GroupName & Readonly<{ memberId: string }>;

export type Poll<Sink extends RecordSink> = Pick<
  PollRequest<Sink>,
  "commit" | "positions" | "maxRecords" | "waitMs" | "isolation" | "openSink"
>;

/** After its reads, a poll still has to renew the session and store any offset resets. */
const afterReadingMs = 2_000;

const consumes = groupScope("consume");
const consumesAsMember: (member: MemberName) => Scope = consumes;

const topicChecker = (caller: Principal) => (topic: string) => authorize(caller, onTopic("consume", topic));

/** The caller did not name the member's topics, so a refusal names one only if the caller may describe it. */
const memberTopicChecker = (caller: Principal) => (topic: string) => {
  if (allows(caller, onTopic("describe", topic))) return topicChecker(caller)(topic);
  throw new LogError("FORBIDDEN", "This needs the scope consume on every topic of the member");
};

export const joinGroup = operation(
  consumes,
  ({ ctx, caller }, { group }, request: Omit<membership.JoinRequest, "group">) => {
    request.topics.forEach(topicChecker(caller));
    return membership.joinGroup(ctx, { ...request, group });
  },
);

/** Written out, because `operation` would lose the sink's type. */
export async function pollGroup<Sink extends RecordSink>(call: Call, member: MemberName, request: Poll<Sink>) {
  const { ctx, caller, limits, signal } = call;
  authorize(caller, pollGroup.needs(member));
  return poll(ctx, {
    ...request,
    ...member,
    checkTopic: memberTopicChecker(caller),
    maxBytes: limits.responseBytesMax,
    timeoutMs: limits.readMsMax - afterReadingMs,
    signal,
  });
}
pollGroup.needs = consumesAsMember;

/** Also takes out a member that joined with Kafka's protocol, for which the scope on the group is enough, as in Kafka. */
export const leaveGroup = operation(consumesAsMember, async ({ ctx, caller }, { group, memberId }) => {
  try {
    await membership.leaveGroup(ctx, { group, memberId, checkTopic: memberTopicChecker(caller) });
  } catch (error) {
    if (!(error instanceof LogError && error.code === "UNKNOWN_MEMBER_ID")) throw error;
    const [refusal] = await leaveClassic(ctx, group, [{ memberId }]);
    if (refusal) throw error;
  }
});

/** A member commits partitions that it owns. Without `memberId` the group must have no members. */
export const commitOffsets = operation(
  (target: GroupName & Partial<MemberName>) => consumes(target),
  ({ ctx, caller }, { group, memberId }, offsets: readonly SentOffset[]) => {
    offsets.map(({ topic }) => topic).forEach(topicChecker(caller));
    if (memberId === undefined) return setOffsets(ctx, group, offsets);
    return commit.commitOffsets(ctx, { group, memberId, checkTopic: memberTopicChecker(caller) }, offsets);
  },
);
