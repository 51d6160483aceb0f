// A topic's settings as Kafka's clients give them and expect to see them.

import { quote } from "../../shared/errors.ts";
import { limits } from "../../shared/limits.ts";
import type { Topic } from "../../shared/protocol/topic.ts";
import { defaultConfig } from "../../shared/protocol/topic-config.ts";
import { KafkaError } from "../errors.ts";

export type GivenSetting = Readonly<{ name: string; value: string | null }>;

export const recordBytesMax = limits.kafkaRecordBytesMax;

export const configSources = { topic: 1, staticBroker: 4, default: 5 } as const;

/** Kafka's settings for disks, tiers, cleaner threads and throttles. They are accepted, and not stored. */
export const ignoredSettings: ReadonlySet<string> = new Set([
  "compression.gzip.level",
  "compression.lz4.level",
  "compression.zstd.level",
  "file.delete.delay.ms",
  "flush.messages",
  "flush.ms",
  "follower.replication.throttled.replicas",
  "index.interval.bytes",
  "leader.replication.throttled.replicas",
  "local.retention.bytes",
  "local.retention.ms",
  "max.compaction.lag.ms",
  "message.downconversion.enable",
  "message.format.version",
  "min.cleanable.dirty.ratio",
  "preallocate",
  "remote.log.copy.disable",
  "remote.log.delete.on.disable",
  "remote.storage.enable",
  "segment.index.bytes",
  "segment.jitter.ms",
]);

/** Before Kafka 4, this one setting gave both limits, unless they were set themselves. */
const bothTimestampLimits = "message.timestamp.difference.max.ms";

/** Null puts a setting back to its default. The engine refuses the names that it does not know. */
export function engineSettings(given: readonly GivenSetting[]): Record<string, string | null> {
  const settings = new Map<string, string | null>();
  for (const { name, value } of given) {
    if (settings.has(name)) throw new KafkaError("INVALID_REQUEST", `The config ${quote(name)} is given twice`);
    settings.set(name, name === "max.message.bytes" ? atMostRecordLimit(value) : value);
  }
  const both = settings.get(bothTimestampLimits);
  return {
    ...(both !== undefined && { "message.timestamp.before.max.ms": both, "message.timestamp.after.max.ms": both }),
    ...Object.fromEntries([...settings].filter(([name]) => name !== bothTimestampLimits && !ignoredSettings.has(name))),
  };
}

/** Topics are often given far more room than their records take, and MirrorMaker must still be able to copy them. */
const atMostRecordLimit = (value: string | null) => (Number(value) > recordBytesMax ? String(recordBytesMax) : value);

/** A topic stores every setting's value, so one that equals its default is shown as the default. */
export function describeSettings({ config, replicationFactor }: Pick<Topic, "config" | "replicationFactor">) {
  const defaults = defaultConfig(replicationFactor);
  return Object.entries(config).map(([name, value]) => ({
    name,
    value: value === Number.MAX_SAFE_INTEGER ? String(2n ** 63n - 1n) : String(value),
    configSource: value === Reflect.get(defaults, name) ? configSources.default : configSources.topic,
  }));
}
