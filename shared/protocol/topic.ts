import { LogError, quote } from "../errors.ts";
import type { Codec } from "../kafka/record.ts";
import type { BrokerId, PartitionId, Settings } from "./head.ts";

export type TopicConfig = Readonly<{
  "min.insync.replicas": number;
  "unclean.leader.election.enable": boolean;
  "auto.leader.rebalance.enable": boolean;
  "replica.lag.time.max.ms": number;
  "cleanup.policy": "delete" | "compact" | "compact,delete";
  /** Either retention limit is off at -1. */
  "retention.ms": number;
  "retention.bytes": number;
  /** What `retention.ms` counts from: when a record was appended, or its own timestamp. */
  "retention.basis": "append" | "record";
  "segment.bytes": number;
  "segment.ms": number;
  "delete.retention.ms": number;
  "min.compaction.lag.ms": number;
  "compression.type": "producer" | Codec;
  "message.timestamp.type": "CreateTime" | "LogAppendTime";
  /** How far a record's timestamp may be from the clock. Either limit is off at `Number.MAX_SAFE_INTEGER`. */
  "message.timestamp.before.max.ms": number;
  "message.timestamp.after.max.ms": number;
  "max.message.bytes": number;
}>;

export type Topic = Readonly<{
  name: string;
  id: string;
  /** Raised by every change. */
  version: number;
  createdAt: number;
  partitionCount: number;
  /** For new partitions; a reassignment may give one partition another. */
  replicationFactor: number;
  config: TopicConfig;
  /** Set until the heads have caught up with a change. It lists the brokers of each partition still to be made. */
  unfinished?: Readonly<{ newPartitions: readonly (readonly BrokerId[])[] }>;
}>;

export const partitionOf = (topic: Topic, partition: number): PartitionId => ({
  topic: topic.name,
  topicId: topic.id,
  partition,
});

export const isCompacted = (config: TopicConfig): boolean => config["cleanup.policy"] !== "delete";

export const hasRetention = (config: TopicConfig): boolean => config["cleanup.policy"] !== "compact";

export function settingsOf({ version, config }: Topic): Settings {
  return {
    topicVersion: version,
    minIsr: config["min.insync.replicas"],
    unclean: config["unclean.leader.election.enable"],
    autoPrefer: config["auto.leader.rebalance.enable"],
    lagMsMax: config["replica.lag.time.max.ms"],
  };
}

export const topicNameLengthMax = 249;

/** Kafka's rules. They also keep a name safe in a URL, an object key and a file name. */
export function checkTopicName(name: string): void {
  const fault = faultIn(name);
  if (fault) throw new LogError("INVALID_TOPIC", `The topic name ${quote(name)} ${fault}`);
}

function faultIn(name: string): string | undefined {
  if (name === "") return "is empty";
  if (name === "." || name === "..") return "is reserved";
  if (name.length > topicNameLengthMax) return `has ${name.length} characters, and the limit is ${topicNameLengthMax}`;
  const [stray] = /[^A-Za-z0-9._-]/u.exec(name) ?? [];
  return stray && `contains ${quote(stray)}; use ASCII letters, digits, ".", "_" and "-"`;
}
