import type { Context } from "../../shared/ports/context.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import type { Payload } from "../../shared/protocol/produce.ts";
import { delivery, payloadOf } from "./clients.ts";
import type { Deployment } from "./deployment.ts";

export type ProducerConfig = Readonly<{ batchSize: number; lingerMs: number }>;

/** Kafka 4's. */
export const javaDefaults: ProducerConfig = { batchSize: 16_384, lingerMs: 5 };
/** From docs/kafka.md. */
export const recommended: ProducerConfig = { batchSize: 1_000_000, lingerMs: 100 };

const recordBytes = 1_024;
const nodes = 3;
const requestsInFlightMax = 5;
const requestBytesMax = 1_048_576;

export type Sent = { batches: number; bytes: number };

type Plan = ProducerConfig &
  Readonly<{ producerId: number; partitions: readonly PartitionId[]; bytesPerSecond: number }>;

/**
 * Batches as Java's idempotent producer does. Its records have keys, so they spread evenly over the partitions. Each
 * node gets up to five requests at a time, with a batch for each of its partitions that has records.
 */
export function startJavaProducer(aws: Deployment, gateway: Context, plan: Plan, sent: Sent): void {
  const msPerRecord = (1000 * recordBytes * plan.partitions.length) / plan.bytesPerSecond;
  const recordsPerBatch = Math.floor((plan.batchSize - 61) / recordBytes);
  const lanes = plan.partitions.map((id) => ({
    id,
    sequence: 0,
    oldestAt: aws.now + aws.random.fraction() * msPerRecord,
  }));

  const payloads = new Map<number, Payload>();

  async function send(lane: (typeof lanes)[number], records: number): Promise<void> {
    const sequence = { producerId: plan.producerId, producerEpoch: 0, firstSequence: lane.sequence++ };
    lane.oldestAt += records * msPerRecord;
    const payload = payloads.get(records) ?? payloadOf((records * recordBytes) / aws.byteScale, aws.now);
    payloads.set(records, payload);
    const outcome = await gateway.groupCommit?.append({ id: lane.id, payload, sequence, ...delivery });
    if (outcome?.kind !== "written") throw new Error(`A batch was refused: ${outcome?.error.message}`);
    sent.batches++;
    sent.bytes += records * recordBytes;
  }

  async function keepSending(own: typeof lanes): Promise<never> {
    const inFlight: Promise<unknown>[] = [];
    for (;;) {
      if (inFlight.length === requestsInFlightMax) await inFlight.shift();
      own.sort((a, b) => a.oldestAt - b.oldestAt);
      const dueAt = (own[0]?.oldestAt ?? 0) + Math.min(plan.lingerMs, recordsPerBatch * msPerRecord);
      await aws.sleep(Math.max(1, dueAt - aws.now));
      let room = requestBytesMax;
      const batches = own.flatMap((lane) => {
        const records = Math.min(recordsPerBatch, Math.floor((aws.now - lane.oldestAt) / msPerRecord) + 1);
        room -= Math.max(0, records) * recordBytes;
        return records > 0 && room >= 0 ? [send(lane, records)] : [];
      });
      const request = Promise.all(batches);
      aws.spawn(request);
      inFlight.push(request);
    }
  }

  for (let node = 0; node < Math.min(nodes, lanes.length); node++) {
    aws.spawn(keepSending(lanes.filter(({ id }) => id.partition % nodes === node)));
  }
}
