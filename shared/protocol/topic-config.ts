import { LogError, quote } from "../errors.ts";
import { codecs } from "../kafka/record.ts";
import { limits } from "../limits.ts";
import { defaultTuning } from "../tuning.ts";
import type { TopicConfig } from "./topic.ts";

const dayMs = 24 * 60 * 60 * 1000;

/** `read` takes a value's trimmed text, and gives undefined for one that is not what is `expected`. */
type Setting<T> = Readonly<{ expected: string; read(text: string): T | undefined }>;

function whole(least: number, most = Number.MAX_SAFE_INTEGER): Setting<number> {
  return {
    expected: `a whole number ${most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`}`,
    read(text) {
      if (!/^[+-]?\d+$/.test(text)) return undefined;
      // Kafka's tools write "forever" as 2^63 - 1, which a JSON number cannot hold.
      const value = Math.min(Number(text), Number.MAX_SAFE_INTEGER);
      return value >= least && value <= most ? value || 0 : undefined;
    },
  };
}

function oneOf<const T extends string | boolean>(...choices: T[]): Setting<T> {
  return {
    expected: `one of ${choices.join(", ")}`,
    read: (text) => choices.find((choice) => String(choice).toLowerCase() === text.toLowerCase()),
  };
}

const cleanupPolicy: Setting<TopicConfig["cleanup.policy"]> = {
  expected: '"delete", "compact" or "compact,delete"',
  read(text) {
    const parts = new Set(text.split(",").map((part) => part.trim().toLowerCase()));
    return oneOf("delete", "compact", "compact,delete").read([...parts].sort().join());
  },
};

const settings: { readonly [Name in keyof TopicConfig]: Setting<TopicConfig[Name]> } = {
  "min.insync.replicas": whole(1),
  "unclean.leader.election.enable": oneOf(true, false),
  "auto.leader.rebalance.enable": oneOf(true, false),
  "replica.lag.time.max.ms": whole(1),
  "cleanup.policy": cleanupPolicy,
  "retention.ms": whole(-1),
  "retention.bytes": whole(-1),
  "retention.basis": oneOf("append", "record"),
  // Kafka's own minimum.
  "segment.bytes": whole(14),
  "segment.ms": whole(1),
  "delete.retention.ms": whole(0),
  "min.compaction.lag.ms": whole(0),
  "compression.type": oneOf("producer", ...codecs),
  "message.timestamp.type": oneOf("CreateTime", "LogAppendTime"),
  "message.timestamp.before.max.ms": whole(0),
  "message.timestamp.after.max.ms": whole(0),
  "max.message.bytes": whole(1, limits.recordBytesMax),
};

export function defaultConfig(replicationFactor: number): TopicConfig {
  return {
    "min.insync.replicas": Math.min(2, replicationFactor),
    "unclean.leader.election.enable": false,
    "auto.leader.rebalance.enable": true,
    "replica.lag.time.max.ms": 10_000,
    "cleanup.policy": "delete",
    "retention.ms": 7 * dayMs,
    "retention.bytes": -1,
    "retention.basis": "append",
    "segment.bytes": defaultTuning.segmentBytesMax,
    "segment.ms": 7 * dayMs,
    "delete.retention.ms": dayMs,
    "min.compaction.lag.ms": 0,
    "compression.type": "producer",
    "message.timestamp.type": "CreateTime",
    "message.timestamp.before.max.ms": Number.MAX_SAFE_INTEGER,
    "message.timestamp.after.max.ms": Number.MAX_SAFE_INTEGER,
    "max.message.bytes": 1024 * 1024,
  };
}

/** `given` laid over `current`, or over the defaults. A null puts a setting back to its default. */
export function resolveConfig(
  given: Readonly<Record<string, unknown>>,
  replicationFactor: number,
  current?: TopicConfig,
  recordBytesMax = limits.recordBytesMax,
): TopicConfig {
  const defaults = defaultConfig(replicationFactor);
  let config = current ?? defaults;
  for (const [name, value] of Object.entries(given)) {
    if (!isSettingName(name)) {
      throw invalid(`Unknown config ${quote(name)}; the known ones are ${Object.keys(settings).join(", ")}`);
    }
    config = { ...config, [name]: value === null ? defaults[name] : readSetting(name, value, recordBytesMax) };
  }
  const minIsr = config["min.insync.replicas"];
  if (minIsr > replicationFactor && minIsr !== current?.["min.insync.replicas"]) {
    throw invalid(`min.insync.replicas is ${minIsr}, above the replication factor of ${replicationFactor}`);
  }
  return config;
}

const isSettingName = (name: string): name is keyof TopicConfig => Object.hasOwn(settings, name);

const invalid = (detail: string) => new LogError("INVALID_CONFIG", detail);

function readSetting(name: keyof TopicConfig, value: unknown, recordBytesMax: number): TopicConfig[keyof TopicConfig] {
  const isList = name === "cleanup.policy" && Array.isArray(value) && value.every((part) => typeof part === "string");
  const text = isList || typeof value !== "object" ? String(value) : JSON.stringify(value);
  const { read, expected } = name === "max.message.bytes" ? whole(1, recordBytesMax) : settings[name];
  const result = read(text.trim());
  if (result === undefined) throw invalid(`${name} must be ${expected}, not ${quote(text)}`);
  return result;
}
