import { combine, type Usage } from "../../cli/cost/usage.ts";
import { batchesPerSecond, type Workload } from "../../cli/cost/workload.ts";
import { fetchPartitions } from "../../engine/leader/fetch-partitions.ts";
import { deliver } from "../../engine/leader/produce-topic.ts";
import { LogError } from "../../shared/errors.ts";
import { limits } from "../../shared/limits.ts";
import { partitionOf } from "../../shared/protocol/topic.ts";
import { tokenFor } from "../../shared/store/table/tokens.ts";
import { requireTopic } from "../../shared/store/table/topics.ts";
import { delivery, payloadOf } from "./clients.ts";
import { Deployment } from "./deployment.ts";

const name = "traffic";
/** Larger batches are stored at this size, and counted at their own. */
const storedBatchBytesMax = 128;

/** What a second uses when producers and readers go through one long-lived process, beside the stack's background work. */
export async function countProcessTraffic(workload: Workload, warmUpMs: number, measureMs: number): Promise<Usage> {
  const { storage, direct, batchBytes, partitions, readers, fetchEveryMs, windowMs = 0 } = workload;
  const byteScale = Math.max(1, batchBytes / storedBatchBytesMax);
  const aws = new Deployment({ storage, direct, byteScale });
  await aws.addTopic(name, partitions, { "retention.ms": workload.retentionMs });
  aws.startBackground();
  const ctx = await aws.startProcess(windowMs);
  const topic = await aws.run(requireTopic(ctx, name));
  let [produced, consumed] = [0, 0];

  async function keepProducing(): Promise<never> {
    const payload = payloadOf(batchBytes / byteScale, aws.now);
    for (;;) {
      const target = { topic, partition: produced++ % partitions, payload };
      const token = workload.idempotencyKeys ? tokenFor("partition", `${produced}`) : undefined;
      const sending = deliver(ctx, target, { ...delivery, token });
      aws.spawn(sending.then((outcome) => outcome.kind === "failed" && Promise.reject(outcome.error)));
      await aws.sleep(1000 / batchesPerSecond(workload));
    }
  }

  /** One fetch for all the partitions, as a Kafka consumer makes. */
  async function keepReading(): Promise<never> {
    const maxBytes = limits.storedBatchBytesMax;
    const waits = { minBytes: 1, waitMs: fetchEveryMs === 0 ? limits.waitMsMax : 0, timeoutMs: limits.timeoutMsMax };
    const positions = Array.from({ length: partitions }, (_, at) => ({
      id: partitionOf(topic, at),
      offset: 0,
      maxBytes,
    }));
    for (;;) {
      // The service looks the topic up for each request, which reads it about once a second.
      await requireTopic(ctx, name);
      const results = await fetchPartitions(ctx, { partitions: positions, maxBytes, ...waits });
      for (const [index, position] of positions.entries()) {
        const result = results[index];
        if (!result || result instanceof LogError) throw new Error(`A fetch failed: ${result?.message}`);
        consumed += result.nextOffset - position.offset;
        position.offset = result.nextOffset;
      }
      await aws.sleep(fetchEveryMs || aws.latency.draw("front"));
    }
  }

  aws.spawn(keepProducing());
  for (let made = 0; made < readers; made++) aws.spawn(keepReading());
  await aws.runFor(warmUpMs);
  aws.meter.reset();
  await aws.runFor(measureMs);
  if (consumed < 0.95 * produced * readers) throw new Error(`${consumed} of ${produced} batches were read`);
  return combine([1000 / measureMs, aws.meter.usage]);
}
