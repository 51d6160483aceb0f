/** Never record contents or credentials. */
export type LogFields = Readonly<Record<string, string | number | boolean | null | undefined>>;

export interface Telemetry {
  log(level: "info" | "warn" | "error", message: string, fields?: LogFields): void;
  /** Each name is billed by the hours in which it is reported, so report trouble and not its absence. */
  metric(name: MetricName, value: number): void;
}

export type MetricName =
  | "OfflinePartitions"
  | "UnderReplicatedPartitions"
  | "UnderMinIsrPartitions"
  | "UnreadableReplicas"
  | "StuckPushDeliveries"
  | "CollectionFrozen"
  | "SweepsCompleted";
