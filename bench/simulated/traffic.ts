import { combine, type Usage } from "../../cli/cost/usage.ts";
import { batchesPerSecond, type Workload } from "../../cli/cost/workload.ts";
import { limits } from "../../shared/limits.ts";
import type { Context } from "../../shared/ports/context.ts";
import { defaultTuning } from "../../shared/tuning.ts";
import { checkConsumed, fetchFrom, payloadOf, produceTo, produceToEach, type Target, transactTo } from "./clients.ts";
import { Deployment } from "./deployment.ts";
import { countProcessTraffic } from "./process-traffic.ts";

const topic = "traffic";
/** Large batches are stored at this size, and counted at their own. */
const storedBatchBytesMax = 4_096;

/** What a second of the workload uses, counted after a warm-up. Batches come at an even pace. */
export async function countTraffic(workload: Workload, warmUpMs: number, measureMs: number): Promise<Usage> {
  if (workload.windowMs !== undefined) return countProcessTraffic(workload, warmUpMs, measureMs);
  const { storage, direct, batchBytes, partitions, partitionsPerRequest, fetchEveryMs } = workload;
  const byteScale = Math.max(1, batchBytes / storedBatchBytesMax);
  const aws = new Deployment({ storage, direct, byteScale });
  await aws.addTopic(topic, partitions, { "retention.ms": workload.retentionMs, "compression.type": "uncompressed" });
  aws.startBackground();
  let [produced, consumed] = [0, 0];

  async function keepProducing(): Promise<never> {
    for (;;) {
      const target = { topic, partition: produced % partitions };
      const chosen = Array.from({ length: partitionsPerRequest }, () => produced++ % partitions);
      const toEach = (ctx: Context): Promise<unknown> =>
        workload.transactions
          ? transactTo(ctx, topic, chosen, batchBytes / byteScale)
          : produceToEach(ctx, topic, chosen, batchBytes / byteScale, workload.idempotencyKeys);
      if (chosen.length > 1 || workload.transactions)
        aws.spawn(aws.request(toEach, () => (chosen.length * batchBytes) / byteScale, topic));
      else aws.spawn(produceTo(aws, target, payloadOf(batchBytes / byteScale, aws.now), workload.idempotencyKeys));
      await aws.sleep((1000 * partitionsPerRequest) / batchesPerSecond(workload));
    }
  }

  async function keepReading(target: Target): Promise<never> {
    for (let offset = 0; ; ) {
      const fetched = await fetchFrom(aws, target, offset, fetchEveryMs === 0 ? limits.waitMsMax : 0);
      consumed += fetched.nextOffset - offset;
      offset = fetched.nextOffset;
      if (offset === fetched.highWatermark) await aws.sleep(fetchEveryMs);
    }
  }

  aws.spawn(keepProducing());
  for (let made = 0; made < partitions * workload.readers; made++)
    aws.spawn(keepReading({ topic, partition: made % partitions }));
  for (let made = 0; made < workload.pushConsumers; made++) {
    aws.startPush(`push-${made}`, topic, (records) => {
      consumed += records;
    });
  }
  await aws.runFor(warmUpMs);
  aws.meter.reset();
  await aws.runFor(measureMs);
  checkConsumed(workload, produced, consumed);
  return combine([1000 / measureMs, aws.meter.usage]);
}

const storedBytes = 1_024;
/** Long enough to seal what was written, and collect what that left. */
const settleMs = 3_600_000;

/** What a second uses when nothing is written or read, and each partition holds one segment of `bytesEach`. */
export async function countIdle(partitions: number, bytesEach: number, measureMs: number): Promise<Usage> {
  const aws = new Deployment({ storage: "s3", direct: false, byteScale: bytesEach / storedBytes });
  aws.startBackground();
  await aws.addTopic("idle", partitions);
  for (let partition = 0; partition < partitions; partition++)
    await aws.run(produceTo(aws, { topic: "idle", partition }, payloadOf(storedBytes, aws.now)));
  await aws.runFor(Math.max(settleMs, defaultTuning.scrubEveryMs / 2));
  aws.meter.reset();
  await aws.runFor(measureMs);
  return combine([1000 / measureMs, aws.meter.usage]);
}
