import { asLogError, LogError } from "../../shared/errors.ts";
import { limits } from "../../shared/limits.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Appender, QueueMessage } from "../../shared/ports/services.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import type { Payload } from "../../shared/protocol/produce.ts";
import { partitionOf, type Topic } from "../../shared/protocol/topic.ts";
import { checkFormat, formats } from "../../shared/store/format.ts";
import { refuseIfFrozen } from "../../shared/store/table/restore-guard.ts";
import { newToken } from "../../shared/store/table/tokens.ts";
import { findTopic, readTopicItem } from "../../shared/store/table/topics.ts";
import { withGroupCommit } from "./group-commit/group-commit.ts";

/** An `acks=0` request. Its token is fixed before it is sent, so that a second delivery finds the first. */
export type Queued = Readonly<{ id: PartitionId; token: string; payload: Payload }>;

type Delivered = Pick<QueueMessage, "group" | "body">;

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

/** One message that is not ours must not fail the others in its batch. */
function parseMessage(body: string): Message {
  try {
    return { ...JSON.parse(body) };
  } catch {
    throw new LogError("CORRUPT_MESSAGE", "a queued request is not JSON");
  }
}

export function decodeQueued(body: string): Queued {
  const { f, id, token, count, maxTimestamp, digest, base64 } = parseMessage(body);
  checkFormat("queued request", f);
  return { id, token, payload: { bytes: Buffer.from(base64, "base64"), count, maxTimestamp, digest } };
}

/**
 * Appends `acks=0` requests together, into packs. Gives, for each message that must be tried again, the reason. Those
 * after it in its group are among them, which keeps a partition's requests in order. A message that no retry could
 * deliver is dropped, since it would only hold up those behind it.
 */
export async function deliverQueued<M extends Delivered>(
  ctx: Context,
  messages: readonly M[],
): Promise<Map<M, LogError>> {
  const lanes = new Map<string, { failure?: LogError }>(messages.map(({ group }) => [group, {}]));
  const checked = await Promise.all(messages.map(({ body }) => checkQueued(ctx, body).catch(asLogError)));
  const append = async (groupCommit: Appender, { group }: M, index: number) => {
    const [queued, lane = {}] = [checked[index], lanes.get(group)];
    if (queued instanceof LogError) lane.failure ??= queued;
    if (lane.failure || !queued || queued instanceof LogError) return lane.failure;
    const outcome = await groupCommit.append({ ...queued, acks: 1, lane, timeoutMs: limits.timeoutMsMax });
    if (outcome.kind === "written") return undefined;
    if (outcome.error.code !== "IDEMPOTENCY_KEY_REUSED") return outcome.error;
    return drop(ctx, queued, "its idempotency key was already used for other records");
  };
  const errors = await withGroupCommit(ctx, (appender) =>
    Promise.all(messages.map((message, index) => append(appender, message, index))),
  );

  const failed = new Map<M, LogError>();
  const firstFailures = new Map<string, LogError>();
  for (const [index, message] of messages.entries()) {
    const error = firstFailures.get(message.group) ?? errors[index];
    if (!error) continue;
    firstFailures.set(message.group, error);
    failed.set(message, error);
  }
  return failed;
}

/** Undefined for a message that has been dropped. */
async function checkQueued(ctx: Context, body: string): Promise<Queued | undefined> {
  const queued = decodeQueued(body);
  // A table that has gone back may lack a topic that was never deleted.
  await refuseIfFrozen(ctx);
  return (await isDeleted(ctx, queued.id)) ? drop(ctx, queued, "its topic was deleted") : queued;
}

function drop(ctx: Context, { id, payload }: Queued, reason: string): undefined {
  ctx.telemetry.log("warn", "Dropped a queued request", { ...id, records: payload.count, reason });
}

/** The cache may still hold an earlier topic of this name, so only a fresh read can condemn a message. */
async function isDeleted(ctx: Context, { topic, topicId }: PartitionId): Promise<boolean> {
  return (await findTopic(ctx, topic))?.id !== topicId && (await readTopicItem(ctx, topic))?.id !== topicId;
}
