import type { Context } from "../../shared/ports/context.ts";
import { requirePartition } from "../../shared/store/table/topics.ts";
import type { Part } from "../part.ts";
import { printTable, quantile, type Row, verdict } from "../report.ts";
import { delivery, payloadOf, produceToEach } from "./clients.ts";
import { CountedCluster } from "./counted.ts";
import { Deployment } from "./deployment.ts";
import { batchBytes } from "./load.ts";

const producers = 250;
const perSecondMin = 3_000;
const warmUpMs = 3_000;
const measureMs = 10_000;

/** Each producer keeps `inFlight` batches under way, in sequence, as a Kafka client does. */
async function runProducers(windowMs: number, inFlight: number): Promise<Row> {
  const aws = new Deployment({ storage: "s3", direct: false });
  await aws.addTopic("bench", 1, { "compression.type": "uncompressed" });
  aws.startBackground();
  const ctx = await aws.startProcess(windowMs);
  const { id } = await aws.run(requirePartition(ctx, "bench", 0));
  const payload = payloadOf(batchBytes, aws.now);
  let tookMs: number[] = [];

  async function keepSending({ groupCommit }: Context, producer: { id: number; next: number }): Promise<never> {
    await aws.sleep(aws.random.below(200));
    for (;;) {
      const startedAt = aws.now;
      const sequence = { producerId: producer.id, producerEpoch: 0, firstSequence: producer.next++ };
      const outcome = await groupCommit?.append({ id, payload, sequence, ...delivery });
      if (outcome?.kind !== "written") throw new Error(`A batch was refused: ${outcome?.error.message}`);
      tookMs.push(aws.now - startedAt);
      // The round trip to a client in the same Region.
      await aws.sleep(1);
    }
  }

  for (let made = 1; made <= producers; made++) {
    const producer = { id: made, next: 0 };
    for (let slot = 0; slot < inFlight; slot++) aws.spawn(keepSending(ctx, producer));
  }
  await aws.runFor(warmUpMs);
  tookMs = [];
  await aws.runFor(measureMs);
  const perSecond = (tookMs.length * 1000) / measureMs;
  return {
    Window: `${windowMs} ms`,
    "In flight, each": inFlight,
    "Batches a second": perSecond.toFixed(0),
    p50: `${quantile(tookMs, 0.5).toFixed(0)} ms`,
    p99: `${quantile(tookMs, 0.99).toFixed(0)} ms`,
    Target: verdict(`${perSecondMin}`, perSecond >= perSecondMin),
  };
}

export const groupCommit: Part = {
  name: "group-commit",
  about: "the PUTs of a request for 12 partitions, and one partition through a long-lived process, simulated",
  async run() {
    const cluster = new CountedCluster();
    await cluster.addTopic({ name: "t", partitions: 12 });
    const puts = (await cluster.measure((ctx) => produceToEach(ctx, "t", [...Array(12).keys()], batchBytes))).calls[
      "objects.put"
    ];
    console.log(`One request for 12 partitions makes ${puts} PUTs. ${verdict("3", puts === 3)}`);
    const rows = [await runProducers(250, 5), await runProducers(250, 1), await runProducers(50, 1)];
    printTable(`One partition on S3, ${producers} idempotent producers of 1 KiB batches, simulated`, rows);
  },
};
