/** Steady traffic with `acks=all` to three replicas, spread evenly over the partitions. */
export type Workload = Readonly<{
  bytesPerSecond: number;
  /** One request's records for one partition, as sent and as stored. */
  batchBytes: number;
  retentionMs: number;
  partitions: number;
  /** Each reads every partition. */
  readers: number;
  /** With 0, a reader always has a fetch waiting on each partition. */
  fetchEveryMs: number;
  /** Each is pushed every partition. */
  pushConsumers: number;
  storage: "s3" | "express";
  direct: boolean;
  functionUrl: boolean;
  /** How many partitions one request has a batch for. They share a pack. */
  partitionsPerRequest: number;
  idempotencyKeys: boolean;
  /** Each request is a transaction. */
  transactions: boolean;
  /** The producers are Kafka's idempotent ones, which need a gateway and no keys. */
  kafka: boolean;
  /** If set, producers and readers go through the gateway with this commit window, and not through Lambda. */
  windowMs?: number | undefined;
  /** The gateway's tasks, which share the producers evenly. */
  tasks: number;
}>;

export const defaultWorkload: Workload = {
  bytesPerSecond: 2 ** 20,
  batchBytes: 2 ** 20,
  retentionMs: 86_400_000,
  partitions: 1,
  readers: 1,
  fetchEveryMs: 0,
  storage: "s3",
  direct: false,
  functionUrl: false,
  partitionsPerRequest: 1,
  idempotencyKeys: true,
  pushConsumers: 0,
  transactions: false,
  kafka: false,
  tasks: 1,
};

export const replicas = 3;

export const batchesPerSecond = ({ bytesPerSecond, batchBytes }: Workload): number => bytesPerSecond / batchBytes;

/** What each batch leaves in the table. Without a key, a function draws a token of its own. */
export function claimOf({
  kafka,
  transactions,
  idempotencyKeys,
  windowMs,
}: Workload): "token" | "sequence" | undefined {
  if (kafka || transactions) return "sequence";
  return idempotencyKeys || windowMs === undefined ? "token" : undefined;
}
