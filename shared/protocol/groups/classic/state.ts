// A group in Kafka's classic protocol: its members join a generation together, and their leader assigns the work.

export const classicLimits = {
  sessionTimeoutMsMin: 6_000,
  sessionTimeoutMsMax: 30 * 60_000,
  membersMax: 500,
  protocolsMax: 32,
  /** With the next two, this keeps the group's item under DynamoDB's 400 KB. */
  membersBytesMax: 160_000,
  topicsMax: 500,
  partitionsMax: 20_000,
  /** A member's metadata for all its protocols, or its assignment. Each is one item, in base64. */
  memberDataBytesMax: 256 * 1024,
  commitMetadataLengthMax: 4_096,
} as const;

export type ClassicMember = Readonly<{
  id: string;
  /** A static member has one. */
  instanceId?: string;
  sessionTimeoutMs: number;
  rebalanceTimeoutMs: number;
  /** In its order of preference. */
  protocols: readonly string[];
  /** Of its protocols and their metadata, to tell whether a join changes them. */
  digest: string;
  /** These two name the items that hold the bytes. */
  metadataId: string;
  assignmentId?: string;
  joinedAt: number;
  /** It has joined the rebalance that is under way, or else the last one. */
  hasJoined: boolean;
}>;

export type ClassicState = "Empty" | "PreparingRebalance" | "CompletingRebalance" | "Stable";

export type ClassicGroup = Readonly<{
  state: ClassicState;
  /** Kafka's generation id, which rises once for each rebalance. */
  generation: number;
  protocolType: string;
  protocol?: string;
  leader?: string;
  members: readonly ClassicMember[];
  /** Ids that were handed out and have yet to join. They hold a rebalance open. */
  pending: readonly Readonly<{ id: string; until: number }>[];
  /** For joining while the rebalance is being prepared, and after that for syncing. */
  deadline?: number;
  /** A rebalance of an empty group waits until then for more members. */
  notBefore?: number;
}>;

export const emptyClassicGroup: ClassicGroup = {
  state: "Empty",
  generation: 0,
  protocolType: "",
  members: [],
  pending: [],
};

/** A member's last stored sign of life, and the last generation in which it asked for its assignment. */
export type Heartbeat = Readonly<{ at: number; synced: number }>;

export type Heartbeats = ReadonlyMap<string, Heartbeat>;

const lastSeenAt = (member: ClassicMember, heartbeats: Heartbeats): number =>
  Math.max(member.joinedAt, heartbeats.get(member.id)?.at ?? 0);

/** Heartbeats before this time are not written. */
export const renewalDueAt = (member: ClassicMember, heartbeats: Heartbeats): number =>
  lastSeenAt(member, heartbeats) + Math.floor(member.sessionTimeoutMs / 3);

/** A whole session after the last heartbeat that may have gone unwritten. */
export const sessionEndsAt = (member: ClassicMember, heartbeats: Heartbeats): number =>
  renewalDueAt(member, heartbeats) + member.sessionTimeoutMs;

export const memberOf = (group: ClassicGroup, id: string | undefined): ClassicMember | undefined =>
  group.members.find((member) => member.id === id);

export const staticMemberOf = (group: ClassicGroup, instanceId: string | undefined): ClassicMember | undefined =>
  instanceId === undefined ? undefined : group.members.find((member) => member.instanceId === instanceId);

/** Kafka's names for the errors. */
export type RefusalCode =
  | "GROUP_MAX_SIZE_REACHED"
  | "FENCED_INSTANCE_ID"
  | "ILLEGAL_GENERATION"
  | "INCONSISTENT_GROUP_PROTOCOL"
  | "INVALID_COMMIT_OFFSET_SIZE"
  | "INVALID_GROUP_ID"
  | "INVALID_SESSION_TIMEOUT"
  | "NON_EMPTY_GROUP"
  | "NOT_COORDINATOR"
  | "OFFSET_METADATA_TOO_LARGE"
  | "GROUP_SUBSCRIBED_TO_TOPIC"
  | "REBALANCE_IN_PROGRESS"
  | "UNSTABLE_OFFSET_COMMIT"
  | "UNKNOWN_MEMBER_ID";

/** An answer of the classic protocol, which tells a client what to do next. */
export class GroupRefusal extends Error {
  override readonly name = "GroupRefusal";
  readonly code: RefusalCode;

  constructor(code: RefusalCode) {
    super(code);
    this.code = code;
  }
}
