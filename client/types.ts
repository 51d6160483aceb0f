// What the HTTP API takes and gives. Times are epoch milliseconds.
import type { TopicConfig } from "../shared/protocol/topic.ts";

export type { TopicConfig };

/** Values may be given as strings, as in Kafka. `null` puts a setting back to its default. */
export type ConfigChanges = Readonly<{ [Name in keyof TopicConfig]?: TopicConfig[Name] | string | null }>;

export type Broker = Readonly<{
  id: number;
  /** What was asked for. */
  state: "online" | "draining" | "offline";
  /** What was seen. */
  healthy: boolean;
  lastError: string | null;
}>;

/** The newest storage format that the log may write, and the newest that its release knows. */
export type LogFormat = Readonly<{ format: number; newest: number }>;

export type ReplicaState = Readonly<{ broker: number; logEndOffset: number; lagMs: number; damaged: boolean }>;

export type PartitionState = Readonly<{
  topicId: string;
  partition: number;
  /** Null while the partition is offline. */
  leader: number | null;
  leaderEpoch: number;
  isr: readonly number[];
  osr: readonly number[];
  logStartOffset: number;
  /** The first offset of the oldest open transaction, or else the high watermark. */
  lastStableOffset: number;
  highWatermark: number;
  logEndOffset: number;
  /** In assignment order. */
  replicas: readonly ReplicaState[];
  /** Null unless the partition is moving. */
  targetReplicas: readonly number[] | null;
  epochs: readonly Readonly<{ epoch: number; startOffset: number }>[];
}>;

export type PartitionHealth = "under-replicated" | "under-min-isr" | "offline" | "damaged";

export type PartitionEvent = Readonly<{
  time: number;
  type: string;
  broker: number | null;
  leaderEpoch: number;
  reason: string;
}>;

export type Segment = Readonly<{ baseOffset: number; endOffset: number; bytes: number; key: string }>;

export type NewTopic = Readonly<{
  name: string;
  partitions?: number;
  replicationFactor?: number;
  config?: ConfigChanges;
  /** Each partition's brokers, leader first. */
  assignment?: readonly (readonly number[])[];
}>;

export type TopicSummary = Readonly<{
  name: string;
  /** A topic that is deleted and made again gets another. */
  id: string;
  createdAt: number;
  partitionCount: number;
  replicationFactor: number;
  config: TopicConfig;
}>;

export type Topic = TopicSummary & Readonly<{ partitions: readonly PartitionState[] }>;

export type TopicPartition = Readonly<{ topic: string; partition: number }>;

/** `offset` is the next one to read. A poll's `leaderEpoch` and `fence` go back with it unchanged. */
export type Position = TopicPartition & Readonly<{ offset: number; leaderEpoch?: number; fence?: string }>;

type Jump = Readonly<{
  reason: "reset" | "retention" | "truncation" | "out-of-range";
  /** Null if the group had no offset there. */
  from: number | null;
  offset: number;
}>;

/** A reader was moved, from the offset `from` to `offset`. */
export type PositionReset = TopicPartition & Jump;

export type Assignor = "range" | "roundrobin" | "sticky";

export type GroupMember = Readonly<{
  memberId: string;
  /** These three are a Kafka client's. Only a static member has an instance id. */
  instanceId?: string;
  clientId?: string;
  clientHost?: string;
  topics: readonly string[];
  assignment: readonly TopicPartition[];
  sessionTimeoutMs: number;
  expiresAt: number;
}>;

export type GroupOffset = TopicPartition &
  Readonly<{
    offset: number;
    /** When false, `offset` is the start of the log. */
    committed: boolean;
    lag: number;
    /** Offsets that were deleted before the group read them. They are not in `lag`. */
    deletedUnread: number;
    highWatermark: number;
    memberId: string | null;
    lastReset?: Jump & Readonly<{ time: number }>;
    /** Why a push delivery is waiting. */
    failure?: Readonly<{ error: string; attempts: number; since: number; retryAt: number }>;
  }>;

type GroupBasics = Readonly<{ name: string; protocol: "http" | "kafka"; generation: number; paused: boolean }>;

/** Totals over those of a group's topics that the caller may describe. */
export type GroupStatus = Readonly<{
  /** Its member is a push consumer. */
  push: boolean;
  members: number;
  lag: number;
  deletedUnread: number;
  /** How many partitions' push delivery fails. */
  failingPartitions: number;
  hiddenTopics: number;
}>;

export type GroupSummary = GroupBasics & Readonly<{ topics: readonly string[]; status?: GroupStatus }>;

export type Group = GroupBasics &
  Readonly<{
    assignor: Assignor | "push" | null;
    /** How many of its topics are left out, because the caller may not describe them. */
    hiddenTopics: number;
    /** For a group that Kafka clients joined. */
    kafka?: Readonly<{ state: string; protocolType: string; assignor: string | null }>;
    members: readonly GroupMember[];
    offsets: readonly GroupOffset[];
  }>;

export type ResetOffset = TopicPartition &
  Readonly<{
    offset: number;
    previous: number | null;
    /** The partition no longer reaches back as far as was asked. */
    expired: boolean;
    /** The end of the log that stands in for an offset or time beyond it. */
    clamped: "start" | "end" | null;
  }>;

export type Scope = Readonly<{
  action: "describe" | "produce" | "consume" | "admin";
  /** `topic:NAME`, `group:NAME`, either with a trailing `*`, or `*`. */
  resource: string;
}>;

export type Caller = Readonly<{
  /** A key's id, `admin`, or an IAM caller's name. */
  id: string;
  scopes: readonly Scope[];
  expiresAt: number | null;
  inUrl: boolean;
}>;

export type NewKey = Readonly<{
  name: string;
  scopes: readonly Scope[];
  expiresAt?: number | string | null;
  /** A key for senders that cannot set headers. It may only produce. */
  inUrl?: boolean;
}>;

export type KeySummary = Readonly<{
  id: string;
  name: string;
  scopes: readonly Scope[];
  createdAt: number;
  /** A key's id, or `admin`. */
  createdBy: string;
  expiresAt: number | null;
  inUrl: boolean;
}>;

/** RFC 9457, with the members that the API adds. */
export type Problem = Readonly<{
  type: string;
  title: string;
  status: number;
  code: string;
  detail: string;
  retriable: boolean;
  written?: "no" | "maybe";
  partition?: number;
  /** Where the first request with this idempotency key went. */
  baseOffset?: number;
  logStartOffset?: number;
  highWatermark?: number;
  logEndOffset?: number;
  divergedAt?: number;
  /** Names the request in the service's logs. */
  requestId?: string;
}>;

/** A record as JSON shows it when `utf8` was asked for. One that is not UTF-8 is marked, and all in base64. */
export type WireRecord = Readonly<{
  offset: number;
  timestamp: number;
  key: string | null;
  value: string | null;
  headers: readonly Readonly<{ key: string; value: string | null }>[];
  encoding?: "base64";
}>;

export type Fetched<R = WireRecord> = Readonly<{
  records: readonly R[];
  nextOffset: number;
  /** With `before`: the `before` that gives older records. At `logStartOffset` there are none. */
  previousOffset?: number;
  lastStableOffset: number;
  highWatermark: number;
  logStartOffset: number;
  leaderEpoch: number;
}>;

/** `read_uncommitted` also gives the records of open and aborted transactions. */
export type Isolation = "read_committed" | "read_uncommitted";

/** One that has not finished. */
export type Transaction = Readonly<{
  producerId: number;
  producerEpoch: number;
  /** Null for a transaction that was sent in one request. */
  transactionalId: string | null;
  state: "open" | "committing" | "aborting";
  startedAt: number;
  /** If it is still open then, it is aborted. */
  expiresAt: number;
  partitions: readonly TopicPartition[];
  groups: readonly string[];
}>;
