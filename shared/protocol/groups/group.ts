import type { PartitionId } from "../head.ts";
import type { MemberId } from "./assignment.ts";
import { type AssignorName, assignors } from "./assignors.ts";
import { fencesCommits } from "./classic/requests.ts";
import { type ClassicGroup, emptyClassicGroup } from "./classic/state.ts";

export const groupLimits = {
  /** With every topic at its most partitions, these two keep the group's item under DynamoDB's 400 KB. */
  membersMax: 250,
  topicsMax: 100,
  /** A poll reads the head of every partition that its member owns. Checked when a member joins. */
  partitionsMax: 5_000,
  sessionTimeoutMsMin: 1_000,
  sessionTimeoutMsMax: 3_600_000,
} as const;

export type GroupTopic = Readonly<{
  name: string;
  id: string;
  /** Whom each partition is meant for. Its cursor says who owns it now. */
  targets: readonly (MemberId | null)[];
}>;

/** The part of a group's state that only a rebalance or an operator changes. Polls just read it. */
export type Group = Readonly<{
  name: string;
  /** Tells a re-created group from an earlier one of that name. */
  id: string;
  /** Raised by every write, in either protocol. Cursors are stamped with it. */
  generation: number;
  paused: boolean;
  /** Those that poll, or the push consumer. */
  members: readonly MemberId[];
  /** Those that members subscribe to, and those that the group may have offsets in. */
  topics: readonly GroupTopic[];
  /** Present if Kafka's clients were the last to join. */
  classic?: ClassicGroup;
  /** The last generation in which one of them lost its right to commit. */
  fencedAt?: number;
}>;

export const resetPolicies = ["earliest", "latest", "none"] as const;

export type ResetPolicy = (typeof resetPolicies)[number];

/** A member exists for as long as its item does. The group's item is brought in line afterwards. */
export type Member = Readonly<{
  id: MemberId;
  /** With the id that each had when the member joined. */
  topics: readonly Readonly<{ name: string; id: string | null }>[];
  assignor: AssignorName | "push";
  reset: ResetPolicy;
  sessionTimeoutMs: number;
  renewedAt: number;
  /** The member has released every partition that this generation assigns to another. */
  generation: number;
}>;

/** A push consumer is its group's only member. No joining member gets this id. */
export const pushMemberId = "push";

/** While it has members of Kafka's protocol, a group takes none over HTTP, and the other way round. */
export const hasClassicMembers = (group: Group): boolean => (group.classic?.members.length ?? 0) > 0;

export function withClassic(group: Group, classic: ClassicGroup): Group {
  const generation = group.generation + 1;
  const fencedAt = fencesCommits(group.classic ?? emptyClassicGroup, classic) ? generation : group.fencedAt;
  // A Kafka fetch names no group, so no pause could hold its members back.
  return { ...group, generation, paused: group.paused && classic.members.length === 0, classic, fencedAt };
}

export const hasPartition = (group: Group, { topicId, partition }: PartitionId): boolean =>
  group.topics.some(({ id, targets }) => id === topicId && partition < targets.length);

/** A member that polls faster than this does not write a heartbeat each time. Its session is that much longer. */
export const renewEveryMs = (member: Member): number => Math.min(1_000, Math.floor(member.sessionTimeoutMs / 20));

export const expiresAt = (member: Member): number => member.renewedAt + renewEveryMs(member) + member.sessionTimeoutMs;

export const isExpired = (member: Member, now: number): boolean => now >= expiresAt(member);

export const topicNamesOf = (member: Member): string[] => member.topics.map((topic) => topic.name);

export const partitionsOf = (topic: GroupTopic): PartitionId[] =>
  topic.targets.map((_, partition) => ({ topic: topic.name, topicId: topic.id, partition }));

export const partitionsMeantFor = (group: Group, member: MemberId): PartitionId[] =>
  group.topics.flatMap((topic) => partitionsOf(topic).filter(({ partition }) => topic.targets[partition] === member));

export const targetOf = (group: Group, { topicId, partition }: PartitionId): MemberId | null =>
  group.topics.find((topic) => topic.id === topicId)?.targets[partition] ?? null;

export type TopicShape = Readonly<{ name: string; id: string; partitionCount: number }>;

export const hasShape = (known: GroupTopic | undefined, topic: TopicShape | undefined): boolean =>
  known?.id === topic?.id && known?.targets.length === topic?.partitionCount;

export const hasMembers = (group: Group, members: readonly Member[]): boolean =>
  members.length === group.members.length && members.every((member) => group.members.includes(member.id));

/** The next generation, or `group` itself when it already has these members and topics. */
export function rebalance(group: Group, members: readonly Member[], topics: readonly TopicShape[]): Group {
  const known = (topic: TopicShape) => group.topics.find(({ id }) => id === topic.id);
  const sameTopics = topics.length === group.topics.length && topics.every((topic) => hasShape(known(topic), topic));
  if (sameTopics && hasMembers(group, members)) return group;

  const current = topics.map((topic) => {
    const targets = known(topic)?.targets ?? [];
    return [topic.name, Array.from({ length: topic.partitionCount }, (_, at) => targets[at] ?? null)] as const;
  });
  const subscribers = members.map((member) => ({ id: member.id, topics: topicNamesOf(member) }));
  const assignor = members[0]?.assignor ?? "range";
  const assignment = assignors[assignor === "push" ? "range" : assignor](subscribers, new Map(current));
  return {
    ...group,
    ...(members.length > 0 && group.classic && { classic: undefined, fencedAt: undefined }),
    generation: group.generation + 1,
    members: members.map((member) => member.id),
    topics: topics.map(({ name, id }) => ({ name, id, targets: assignment.get(name) ?? [] })),
  };
}

/** As in Kafka, a member's id begins with its instance id. So it keeps its rank among the members when it restarts. */
export const memberIdFor = (instanceId: string | undefined, unique: string): MemberId =>
  instanceId === undefined ? unique : `${instanceId}~${unique}`;

export const instanceOf = (id: MemberId): string | undefined => (id.includes("~") ? id.split("~")[0] : undefined);
