import type { GatewayHandler } from "../context.ts";
import { describeAcls, describeCluster, describeLogDirs } from "./cluster.ts";
import { alterConfigs, describeConfigs, incrementalAlterConfigs } from "./configs.ts";
import { fetch } from "./fetch.ts";
import { groupHandlers } from "./groups/index.ts";
import { metadata } from "./metadata.ts";
import { listOffsets, offsetForLeaderEpoch } from "./offsets.ts";
import { alterPartitionReassignments, deleteRecords, electLeaders, listPartitionReassignments } from "./partitions.ts";
import { produce } from "./produce.ts";
import { createPartitions, createTopics, deleteTopics } from "./topics.ts";
import { transactionHandlers } from "./transactions/index.ts";

/** ApiVersions advertises exactly these. */
export const handlers: readonly GatewayHandler[] = [
  metadata,
  produce,
  fetch,
  listOffsets,
  offsetForLeaderEpoch,
  createTopics,
  createPartitions,
  deleteTopics,
  deleteRecords,
  describeConfigs,
  alterConfigs,
  incrementalAlterConfigs,
  electLeaders,
  alterPartitionReassignments,
  listPartitionReassignments,
  describeCluster,
  describeLogDirs,
  describeAcls,
  ...groupHandlers,
  ...transactionHandlers,
];
