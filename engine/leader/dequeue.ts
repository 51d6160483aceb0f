import { limits } from "../../shared/limits.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import { refuseIfFrozen } from "../../shared/store/table/restore-guard.ts";
import { findTopic, readTopicItem } from "../../shared/store/table/topics.ts";
import { decodeQueued } from "./enqueue.ts";
import { produce } from "./produce.ts";

/**
 * Appends one `acks=0` request. It rejects when the message must be tried again, and the caller must then hold back
 * the later messages of its group, which keeps a partition's requests in order. A message that no retry could
 * deliver is dropped, since it would only hold up those behind it.
 */
export async function deliverQueued(ctx: Context, body: string): Promise<void> {
  const { id, token, payload } = decodeQueued(body);
  const drop = (reason: string) =>
    ctx.telemetry.log("warn", "Dropped a queued request", { ...id, records: payload.count, reason });
  // A table that has gone back may lack a topic that was never deleted.
  await refuseIfFrozen(ctx);
  if (await isDeleted(ctx, id)) return drop("its topic was deleted");
  const outcome = await produce(ctx, { id, payload, acks: 1, token, timeoutMs: limits.timeoutMsMax });
  if (outcome.kind === "written") return;
  if (outcome.error.code !== "IDEMPOTENCY_KEY_REUSED") throw outcome.error;
  drop("its idempotency key was already used for other records");
}

/** The cache may still hold an earlier topic of this name, so only a fresh read can condemn a message. */
async function isDeleted(ctx: Context, { topic, topicId }: PartitionId): Promise<boolean> {
  return (await findTopic(ctx, topic))?.id !== topicId && (await readTopicItem(ctx, topic))?.id !== topicId;
}
