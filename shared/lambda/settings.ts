import type { BrokerPlacement } from "../ports/context.ts";

/** Where a broker's objects are. */
export type BrokerLocation = BrokerPlacement & Readonly<{ bucket: string; prefix: string; region: string }>;

/** What the construct tells a function. A function is told only of the resources that its role may use. */
export type Settings = Readonly<{
  /** Tells this log's metrics and log lines from another's. */
  logName: string;
  tableName: string;
  brokers: readonly BrokerLocation[];
  /** Function names by broker id. Absent with direct replication. */
  followers?: Readonly<Record<number, string>>;
  controller?: string;
  queueUrl?: string;
  /** The source that push events name. */
  tableArn?: string;
  /** Absent on the IAM entry, which takes no keys. */
  adminKeySecret?: string;
  corsOrigins?: readonly string[];
}>;

/** What a gateway is told besides. Its Kafka ports count up from `kafkaPort`, one for each broker. */
export type GatewaySettings = Readonly<{
  port: number;
  kafkaPort: number;
  host: string;
  advertisedHost?: string;
  commitWindowMs: number;
  autoCreateTopics: boolean;
  defaultPartitions: number;
}>;

export const gatewayVariable = "CAIRNLOG_GATEWAY";

/** Set on the API's functions once the log has a gateway. */
export const bootstrapServersVariable = "CAIRNLOG_BOOTSTRAP_SERVERS";

export const settingsVariable = "CAIRNLOG_SETTINGS";

export const metricNamespace = "Cairnlog";

export function readSettings(): Settings {
  return JSON.parse(required(process.env[settingsVariable], settingsVariable));
}

export function required(value: string | undefined, name: string): string {
  if (!value) throw new Error(`This function was deployed without ${name}`);
  return value;
}
