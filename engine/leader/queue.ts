import { LogError } from "../../shared/errors.ts";
import { limits } from "../../shared/limits.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import { partitionOf, type Topic } from "../../shared/protocol/topic.ts";
import { checkFormat, formats } from "../../shared/store/format.ts";
import { refuseIfFrozen } from "../../shared/store/table/restore-guard.ts";
import { newToken } from "../../shared/store/table/tokens.ts";
import { findTopic, readTopicItem } from "../../shared/store/table/topics.ts";
import type { Payload } from "./payload.ts";
import { produce } from "./produce.ts";

/** An `acks=0` request. Its token is fixed before it is sent, so that a second delivery finds the first. */
export type Queued = Readonly<{ id: PartitionId; token: string; payload: Payload }>;

type Message = Omit<Queued, "payload"> & Omit<Payload, "bytes"> & Readonly<{ f: number; base64: string }>;

/** In base64, with its description, this fits a queue message of 1 MiB. */
const queuedBatchBytesMax = 760 * 1024;

export async function enqueue(
  ctx: Context,
  request: Readonly<{ topic: Topic; partition: number; payload: Payload; token?: string | undefined }>,
): Promise<void> {
  const { topic, partition, payload, token = newToken(ctx) } = request;
  const { bytes, ...description } = payload;
  if (bytes.length > queuedBatchBytesMax) {
    throw new LogError(
      "MESSAGE_TOO_LARGE",
      `In the topic's codec the batch has ${bytes.length} bytes, and the limit with acks=0 is ${queuedBatchBytesMax}`,
    );
  }
  const base64 = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64");
  const message: Message = {
    f: formats["queued request"],
    id: partitionOf(topic, partition),
    token,
    ...description,
    base64,
  };
  await ctx.queue.send({ group: `${topic.id}-${partition}`, id: ctx.random.text(26), body: JSON.stringify(message) });
}

export function decodeQueued(body: string): Queued {
  const { f, id, token, count, maxTimestamp, digest, base64 } = JSON.parse(body) as Message;
  checkFormat("queued request", f);
  return { id, token, payload: { bytes: Buffer.from(base64, "base64"), count, maxTimestamp, digest } };
}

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
