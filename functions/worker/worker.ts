import type { LogError } from "../../shared/errors.ts";
import { limits } from "../../shared/limits.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import { findTopic } from "../../shared/store/topics.ts";
import { decodeQueued } from "../leader/enqueue.ts";
import { produce } from "../leader/produce.ts";

/**
 * Appends one `acks=0` request. It rejects when the message must be tried again, and the caller must then hold back
 * the later messages of its group, which keeps a partition's requests in order.
 */
export async function deliverQueued(ctx: Context, body: string): Promise<void> {
  const { id, token, payload } = decodeQueued(body);
  const outcome = await produce(ctx, { id, payload, acks: 1, token, timeoutMs: limits.timeoutMsMax });
  if (outcome.kind === "written") return;
  const reason = await reasonToDrop(ctx, id, outcome.error);
  if (!reason) throw outcome.error;
  ctx.telemetry.log("warn", "Dropped a queued request", { ...id, records: payload.count, reason });
}

/** No retry can deliver these, and each one would hold up the requests behind it. */
async function reasonToDrop(ctx: Context, id: PartitionId, error: LogError): Promise<string | undefined> {
  if (error.code === "IDEMPOTENCY_KEY_REUSED") return "its idempotency key was already used for other records";
  if (error.code !== "UNKNOWN_TOPIC_OR_PARTITION") return undefined;
  const topic = await findTopic(ctx, id.topic);
  return topic?.id === id.topicId ? undefined : "its topic was deleted";
}
