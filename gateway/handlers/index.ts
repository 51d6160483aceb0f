import type { GatewayHandler } from "../context.ts";
import { fetch } from "./fetch.ts";
import { initProducerId } from "./init-producer-id.ts";
import { metadata } from "./metadata.ts";
import { listOffsets, offsetForLeaderEpoch } from "./offsets.ts";
import { produce } from "./produce.ts";
import { createPartitions, createTopics, deleteTopics } from "./topics.ts";

/** ApiVersions advertises exactly these. */
export const handlers: readonly GatewayHandler[] = [
  metadata,
  produce,
  initProducerId,
  fetch,
  listOffsets,
  offsetForLeaderEpoch,
  createTopics,
  createPartitions,
  deleteTopics,
];
