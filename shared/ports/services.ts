import type { PartitionId } from "../protocol/head.ts";
import type { ProduceOutcome, ProduceRequest } from "../protocol/produce.ts";
import type { Item, Key } from "./table.ts";

export type QueueMessage = Readonly<{
  /** Messages of one group are delivered in order. At most 128 ASCII characters, without spaces. */
  group: string;
  /** Unique to one send, so that a resend of it can be dropped. Same limits as `group`. */
  id: string;
  /** Text of at most 1 MiB. */
  body: string;
}>;

/** The FIFO queue behind `acks=0`. Delivery is at least once. */
export interface Queue {
  /** Durable once it resolves. */
  send(message: QueueMessage): Promise<void>;
}

/**
 * Work for the controller that is too long for a request or for the stream's handler. `visit` asks for a maintenance
 * run. The kinds are sent between functions, so they cannot be renamed.
 */
export type Task = Readonly<
  | { kind: "visit"; partition: PartitionId }
  | { kind: "visitMany"; partitions: readonly PartitionId[] }
  | { kind: "checkLeader"; partition: PartitionId; epoch: number; waitedMs: number }
  | { kind: "checkTransactions"; partition: PartitionId }
  | { kind: "sweep" }
>;

/** A task may be lost or run twice. It only starts sooner what the sweep would do anyway. */
export interface Tasks {
  start(task: Task): Promise<void>;
}

/** Never record contents or credentials. */
export type LogFields = Readonly<Record<string, string | number | boolean | null | undefined>>;

export interface Telemetry {
  log(level: "info" | "warn" | "error", message: string, fields?: LogFields): void;
  /** Each name is billed by the hours in which it is reported, so report trouble and not its absence. */
  metric(name: MetricName, value: number): void;
}

export type GatewayMetric = "GatewayConnections" | "GatewayBufferPercent";

export type MetricName =
  | "OfflinePartitions"
  | "UnderReplicatedPartitions"
  | "UnderMinIsrPartitions"
  | "UnreadableReplicas"
  | "StuckPushDeliveries"
  | "CollectionFrozen"
  | "OverduePacks"
  | "OldestTransactionSeconds"
  | GatewayMetric
  | "SweepsCompleted";

/** `item` is what the write left, if that is known and nothing else was written since the watch last resolved. */
export type OwnWrite = Readonly<{ item?: Item | undefined }>;

export interface Watch {
  /**
   * Resolves when an item may have changed since the watch began or last resolved, and after `waitMs` at the latest.
   * It gives something only if this process itself wrote to one, as opposed to a poll being due.
   */
  next(waitMs: number): Promise<OwnWrite | undefined>;
  close(): void;
}

/** What a long poll sleeps on. Begin the watch before reading, so that no change falls in between. */
export interface Watcher {
  watch(keys: readonly Key[]): Watch;
}

/** Group commit, which lets one process's concurrent requests share packs and appends. */
export interface Appender {
  /** Requests for one partition enter the log in the order of these calls. It rejects only for a bug. */
  append(request: ProduceRequest): Promise<ProduceOutcome>;
}
