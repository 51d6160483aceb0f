import type { PartitionState } from "../client/types.ts";

/** The columns of a partition's state, for `table`. */
export const partitionColumns = {
  PARTITION: (state: PartitionState) => state.partition,
  LEADER: (state: PartitionState) => state.leader ?? "none",
  EPOCH: (state: PartitionState) => state.leaderEpoch,
  REPLICAS: ({ replicas, targetReplicas }: PartitionState) =>
    replicas.map(({ broker }) => broker) + (targetReplicas ? `->${targetReplicas}` : ""),
  ISR: (state: PartitionState) => state.isr,
  OSR: (state: PartitionState) => state.osr,
  "LOG-START": (state: PartitionState) => state.logStartOffset,
  "HIGH-WATERMARK": (state: PartitionState) => state.highWatermark,
  "LOG-END": (state: PartitionState) => state.logEndOffset,
  DAMAGED: ({ replicas }: PartitionState) => replicas.filter(({ damaged }) => damaged).map(({ broker }) => broker),
  "LAST-STABLE": (state: PartitionState) => state.lastStableOffset,
};
