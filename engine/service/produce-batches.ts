// What a Kafka producer does: one batch for each of many partitions, kept in order across its requests.

import { mapLimited } from "../../shared/concurrency.ts";
import { asLogError, LogError } from "../../shared/errors.ts";
import { producerIdFrom } from "../../shared/hash.ts";
import type { ProduceOutcome, ProduceRequest } from "../../shared/protocol/produce.ts";
import { authorize, onTopic, onTransaction } from "../../shared/protocol/scopes.ts";
import type { Topic } from "../../shared/protocol/topic.ts";
import { allowedFormat, needsFormat2, newestFormat } from "../../shared/store/table/cluster-format.ts";
import { partitionIn, requireTopic, unknownTopic } from "../../shared/store/table/topics.ts";
import { Deadline } from "../../shared/waiting.ts";
import { resultOf } from "../leader/fetch-partitions.ts";
import { admitProducerBatch } from "../leader/payload.ts";
import { produceMany } from "../leader/produce-many.ts";
import type { Call, PartitionName } from "./call.ts";

export type SentBatch = PartitionName & Readonly<{ bytes: Uint8Array }>;

export type BatchDelivery = Pick<ProduceRequest, "acks" | "timeoutMs" | "lane"> &
  Readonly<{ transactionalId?: string | undefined }>;

export type BatchOutcome = ProduceOutcome & Readonly<{ logAppendTime?: number | undefined }>;

export type QueuedBatches = Readonly<{
  /** Of the batches that never reached group commit, which therefore cannot hold their successors back. */
  refusals: readonly LogError[];
  /** One for each batch, in the order sent. */
  outcomes: Promise<BatchOutcome[]>;
}>;

const topicsAtOnceMax = 32;

/** Resolves once each batch has its place in its partition's order. */
export async function queueBatches(call: Call, sent: readonly SentBatch[], delivery: BatchDelivery) {
  const { ctx, caller } = call;
  const { transactionalId } = delivery;
  const deadline = new Deadline(ctx.clock, delivery.timeoutMs);
  const names = [...new Set(sent.map(({ topic }) => topic))];
  const found = await mapLimited(names, topicsAtOnceMax, (name) =>
    resultOf(deadline, async () => {
      if (transactionalId !== undefined) authorize(caller, onTransaction("produce", transactionalId));
      authorize(caller, onTopic("produce", name));
      return requireTopic(ctx, name);
    }),
  );
  const topics = new Map(names.map((name, index) => [name, found[index]]));
  const now = ctx.clock.now();
  const timed = { ...delivery, timeoutMs: deadline.remainingMs };
  const admitted = sent.map((batch) => admit(topics.get(batch.topic) ?? unknownTopic(batch.topic), batch, timed, now));
  const requests = admitted.flatMap((batch) => (batch instanceof LogError ? [] : batch.request));
  const outcomes = produceMany(ctx, requests).then((appended) => {
    let next = 0;
    return admitted.map((batch): BatchOutcome => {
      if (batch instanceof LogError) return { kind: "failed", error: batch };
      const [outcome, { logAppendTime }] = [appended[next++], batch];
      if (!outcome) throw new Error("A batch has no outcome");
      return logAppendTime === undefined ? outcome : { ...outcome, logAppendTime };
    });
  });
  return { refusals: admitted.filter((batch) => batch instanceof LogError), outcomes } satisfies QueuedBatches;
}

function admit(topic: Topic | LogError, { partition, bytes }: SentBatch, delivery: BatchDelivery, now: number) {
  if (topic instanceof LogError) return topic;
  const id = partitionIn(topic, partition);
  if (id instanceof LogError) return id;
  try {
    const { payload, sequence, isTransactional, logAppendTime } = admitProducerBatch(topic.config, bytes, now);
    const { timeoutMs, lane, transactionalId: name } = delivery;
    const transaction = isTransactional && name !== undefined && sequence ? { name } : undefined;
    if (isTransactional && !transaction)
      return new LogError("INVALID_RECORD", "A transactional batch needs a transactional id and a producer id");
    // A commit promises that every in-sync replica has the records, whatever `acks` the producer asked for.
    const acks = transaction ? "all" : delivery.acks;
    // One literal gives all requests one shape, which keeps the code that judges them fast.
    const request: ProduceRequest = { id, payload, acks, timeoutMs, lane, sequence, transaction };
    return { request, logAppendTime };
  } catch (error) {
    return asLogError(error);
  }
}

/** Ids are random, so none repeats after a restore, and no gateway has to ask another. */
export async function newProducerId({ ctx, caller }: Call): Promise<number> {
  if (!caller.scopes.some(({ action }) => action === "produce" || action === "admin")) {
    throw new LogError("FORBIDDEN", "This needs the scope produce on some topic");
  }
  if ((await allowedFormat(ctx)) < newestFormat) throw needsFormat2("An idempotent producer");
  return producerIdFrom(ctx.random.text(16));
}
