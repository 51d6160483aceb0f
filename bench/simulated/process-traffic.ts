import { combine, type Usage } from "../../cli/cost/usage.ts";
import { batchesPerSecond, type Workload } from "../../cli/cost/workload.ts";
import { fetchPartitions } from "../../engine/leader/fetch-partitions.ts";
import { SharedHeads } from "../../engine/leader/shared-heads.ts";
import { LogError } from "../../shared/errors.ts";
import { limits } from "../../shared/limits.ts";
import type { Context } from "../../shared/ports/context.ts";
import { partitionOf } from "../../shared/protocol/topic.ts";
import { tokenFor } from "../../shared/store/table/tokens.ts";
import { requireTopic } from "../../shared/store/table/topics.ts";
import { checkConsumed, delivery, payloadOf, transactTo } from "./clients.ts";
import { Deployment } from "./deployment.ts";
import { type ProducerConfig, type Sent, startJavaProducer } from "./java-producer.ts";

const name = "traffic";
/** Larger batches are stored at this size, and counted at their own. */
const storedBatchBytesMax = 128;

/** Kafka producers that batch for themselves, in place of the workload's even batches. */
export type JavaProducers = ProducerConfig & Readonly<{ count: number; sent: Sent }>;

/** What a second uses when producers and readers go through the gateway, beside the stack's background work. */
export async function countProcessTraffic(
  workload: Workload,
  warmUpMs: number,
  measureMs: number,
  java?: JavaProducers,
): Promise<Usage> {
  const { storage, direct, batchBytes, partitions, readers, fetchEveryMs, windowMs = 0 } = workload;
  const byteScale = Math.max(1, batchBytes / storedBatchBytesMax);
  const aws = new Deployment({ storage, direct, byteScale });
  await aws.addTopic(name, partitions, { "retention.ms": workload.retentionMs });
  aws.startBackground();
  const ctx = await aws.startProcess(windowMs);
  const tasks = [ctx];
  while (tasks.length < workload.tasks) tasks.push(await aws.startProcess(windowMs));
  const topic = await aws.run(requireTopic(ctx, name));
  const ids = Array.from({ length: partitions }, (_, at) => partitionOf(topic, at));
  const sharedHeads = new SharedHeads(ctx, windowMs);
  let consumed = 0;
  const sent = java?.sent ?? { batches: 0, bytes: 0 };

  async function keepProducing(task: Context, producerId: number): Promise<never> {
    const payload = payloadOf(batchBytes / byteScale, aws.now);
    // Otherwise every task's windows would end together.
    await aws.sleep((windowMs * (producerId - 1)) / tasks.length);
    for (let produced = 0; ; produced++) {
      const partition = produced % partitions;
      const sequence = { producerId, producerEpoch: 0, firstSequence: Math.floor(produced / partitions) };
      const token = workload.idempotencyKeys ? tokenFor("partition", `${producerId}/${produced}`) : undefined;
      const request = { ...delivery, id: partitionOf(topic, partition), payload };
      const sending = workload.transactions
        ? transactTo(task, name, [partition], batchBytes / byteScale)
        : task.groupCommit
            ?.append({ ...request, ...(workload.kafka ? { sequence } : { token }) })
            .then((outcome) => (outcome.kind === "failed" ? Promise.reject(outcome.error) : undefined));
      aws.spawn(Promise.resolve(sending).then(() => sent.batches++));
      // The service looks the topic up for each request, which reads it about once a second.
      aws.spawn(requireTopic(task, name));
      await aws.sleep((1000 * tasks.length) / batchesPerSecond(workload));
    }
  }

  /** One fetch for all the partitions, as a Kafka consumer makes. */
  async function keepReading(): Promise<never> {
    const maxBytes = limits.storedBatchBytesMax;
    const waits = { minBytes: 1, waitMs: fetchEveryMs === 0 ? limits.waitMsMax : 0, timeoutMs: limits.timeoutMsMax };
    const positions = ids.map((id) => ({ id, offset: 0, maxBytes }));
    for (;;) {
      await requireTopic(ctx, name);
      const results = await fetchPartitions(ctx, { partitions: positions, maxBytes, sharedHeads, ...waits });
      for (const [index, position] of positions.entries()) {
        const result = results[index];
        if (!result || result instanceof LogError) throw new Error(`A fetch failed: ${result?.message}`);
        consumed += result.nextOffset - position.offset;
        position.offset = result.nextOffset;
      }
      await aws.sleep(fetchEveryMs || aws.latency.draw("front"));
    }
  }

  for (let made = 0; made < (java?.count ?? tasks.length); made++) {
    const task = tasks[made % tasks.length] ?? ctx;
    const plan = java && {
      ...java,
      producerId: made + 1,
      partitions: ids,
      bytesPerSecond: workload.bytesPerSecond / java.count,
    };
    if (plan) startJavaProducer(aws, task, plan, sent);
    else aws.spawn(keepProducing(task, made + 1));
  }
  for (let made = 0; made < workload.pushConsumers; made++) {
    aws.startPush(`push-${made}`, name, (records) => {
      consumed += records;
    });
  }
  for (let made = 0; made < readers; made++) aws.spawn(keepReading());
  await aws.runFor(warmUpMs);
  aws.meter.reset();
  await aws.runFor(measureMs);
  checkConsumed(workload, sent.batches, consumed);
  return combine([1000 / measureMs, aws.meter.usage]);
}
