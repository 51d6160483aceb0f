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
export async function queueBatches(
  call: Call,
  sent: readonly SentBatch[],
  { transactionalId, ...delivery }: BatchDelivery,
) {
  const { ctx, caller } = call;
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
  const admitted = sent.map((batch) =>
    admit(topics.get(batch.topic) ?? unknownTopic(batch.topic), batch, now, transactionalId),
  );
  const requests = admitted.flatMap((batch) =>
    batch instanceof LogError ? [] : { ...delivery, ...batch, timeoutMs: deadline.remainingMs },
  );
  const outcomes = produceMany(ctx, requests).then((appended) => {
    let next = 0;
    return admitted.flatMap((batch): BatchOutcome[] => {
      if (batch instanceof LogError) return [{ kind: "failed", error: batch }];
      return appended.slice(next, ++next).map((outcome) => ({ ...outcome, logAppendTime: batch.logAppendTime }));
    });
  });
  return { refusals: admitted.filter((batch) => batch instanceof LogError), outcomes } satisfies QueuedBatches;
}

function admit(topic: Topic | LogError, { partition, bytes }: SentBatch, now: number, name: string | undefined) {
  if (topic instanceof LogError) return topic;
  const id = partitionIn(topic, partition);
  if (id instanceof LogError) return id;
  try {
    const { isTransactional, ...batch } = admitProducerBatch(topic.config, bytes, now);
    if (!isTransactional) return { id, ...batch };
    // A commit promises that every in-sync replica has the records, whatever `acks` the producer asked for.
    if (name !== undefined && batch.sequence) return { id, ...batch, transaction: { name }, acks: "all" as const };
    return new LogError("INVALID_RECORD", "A transactional batch needs a transactional id and a producer id");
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
