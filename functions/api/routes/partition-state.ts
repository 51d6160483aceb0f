import * as z from "zod";
import { brokerId, natural } from "../http/schemas.ts";

export const partitionState = z
  .object({
    topicId: z.string().describe("A topic that is deleted and made again gets another."),
    partition: natural,
    leader: brokerId.nullable().describe("Null while the partition is offline."),
    leaderEpoch: natural,
    isr: z.array(brokerId).describe("The replicas that are in sync."),
    osr: z.array(brokerId).describe("The replicas that are not."),
    logStartOffset: natural,
    lastStableOffset: natural.describe("The first offset of the oldest open transaction, or else the high watermark."),
    highWatermark: natural,
    logEndOffset: natural,
    replicas: z
      .array(
        z.object({
          broker: brokerId,
          logEndOffset: natural,
          lagMs: natural.describe("The age of the first record that it lacks."),
          damaged: z.boolean().describe("Some of its stored data is missing or corrupt, and has not been repaired."),
        }),
      )
      .describe("In assignment order."),
    targetReplicas: z.array(brokerId).nullable().describe("Null unless the partition is moving."),
    epochs: z.array(z.object({ epoch: natural, startOffset: natural })),
  })
  .meta({ id: "PartitionState" });
