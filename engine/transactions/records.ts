import { mapLimited } from "../../shared/concurrency.ts";
import { LogError } from "../../shared/errors.ts";
import { limits } from "../../shared/limits.ts";
import type { Context } from "../../shared/ports/context.ts";
import { checkTopicName, partitionOf } from "../../shared/protocol/topic.ts";
import { requireTopic } from "../../shared/store/table/topics.ts";
import { checkParts, route } from "../leader/produce-topic.ts";
import type { AddressedRecord } from "../records/json-record.ts";
import type { TransactRequest } from "./one-request.ts";

const lookUpsAtOnce = 32;

/** Checks records for any topics, and makes one batch for each partition, placing them as a produce does. */
export async function batchesOf(
  ctx: Context,
  records: readonly AddressedRecord[],
): Promise<TransactRequest["batches"]> {
  const names = [...new Set(records.map(({ topic }) => topic))];
  if (names.length > limits.topicsPerRequestMax) {
    throw new LogError("INVALID_REQUEST", `A transaction may write to at most ${limits.topicsPerRequestMax} topics`);
  }
  names.forEach(checkTopicName);
  const parts = await mapLimited(names, lookUpsAtOnce, async (name) => ({
    topic: await requireTopic(ctx, name),
    records: records.filter(({ topic }) => topic === name),
  }));
  checkParts(ctx, parts);
  const batches = await mapLimited(parts, lookUpsAtOnce, async (part) =>
    (await route(ctx, part)).map(({ partition, payload }) => ({ id: partitionOf(part.topic, partition), payload })),
  );
  return batches.flat();
}
