import { mebibyte } from "../../shared/limits.ts";
import type { Context } from "../../shared/ports/context.ts";
import { partitionOf } from "../../shared/protocol/topic.ts";
import { requireTopic } from "../../shared/store/table/topics.ts";
import type { Part } from "../part.ts";
import { printTable, quantile, type Row, verdict } from "../report.ts";
import { delivery, payloadOf } from "./clients.ts";
import { Deployment } from "./deployment.ts";
import type { Storage } from "./latency-model.ts";

type Load = Readonly<{ storage: Storage; windowMs: number; gateways: number; partitions: number; measureMs: number }>;

const batchBytes = 16 * 1024;
const byteScale = 128;
const warmUpMs = 5_000;

/** `drive` keeps one gateway busy. Its `send` gives one batch from one of that gateway's idempotent producers. */
async function run(load: Load, drive: (aws: Deployment, send: (producer: number) => Promise<void>) => void) {
  const aws = new Deployment({ storage: load.storage, direct: false, byteScale });
  await aws.addTopic("bench", load.partitions, { "compression.type": "uncompressed" });
  aws.startBackground();
  const payload = payloadOf(batchBytes / byteScale, aws.now);
  const gateways: Context[] = [];
  while (gateways.length < load.gateways) gateways.push(await aws.startProcess(load.windowMs));
  const topic = await aws.call((ctx) => requireTopic(ctx, "bench"));
  let tookMs: number[] = [];

  for (const [index, { groupCommit }] of gateways.entries()) {
    const sequences: number[] = [];
    drive(aws, async (producer) => {
      const startedAt = aws.now;
      const firstSequence = sequences[producer] ?? 0;
      sequences[producer] = firstSequence + 1;
      const sequence = { producerId: 1_000 * index + producer + 1, producerEpoch: 0, firstSequence };
      const id = partitionOf(topic, producer % load.partitions);
      const outcome = await groupCommit?.append({ id, payload, sequence, ...delivery });
      if (outcome?.kind !== "written") throw new Error(`A batch was refused: ${outcome?.error.message}`);
      tookMs.push(aws.now - startedAt);
    });
  }
  await aws.runFor(warmUpMs);
  tookMs = [];
  aws.meter.reset();
  await aws.runFor(load.measureMs);
  const each = (count: number) => (count * 1000) / load.measureMs;
  const { tableWriteUnits, objectWrites } = aws.meter.usage;
  const [p50, p99] = [quantile(tookMs, 0.5), quantile(tookMs, 0.99)];
  return { p50, p99, perSecond: each(tookMs.length), writeUnits: each(tableWriteUnits), puts: each(objectWrites) };
}

/** 5 MiB a second from 96 producers, who send at random times and do not wait for answers. */
async function latencyRow(storage: Storage, windowMs: number, p50Max: number, p99Max: number): Promise<Row> {
  const gapMs = (1000 * batchBytes) / (5 * mebibyte);
  const { p50, p99 } = await run(
    { storage, windowMs, gateways: 1, partitions: 12, measureMs: 300_000 },
    (aws, send) => {
      async function keepSending(): Promise<never> {
        for (;;) {
          aws.spawn(send(aws.random.below(96)));
          await aws.sleep(-gapMs * Math.log(1 - aws.random.fraction()));
        }
      }
      aws.spawn(keepSending());
    },
  );
  const target = verdict(`${p50Max} and ${p99Max} ms`, p50 <= p50Max && p99 <= p99Max);
  return {
    Storage: storage,
    Window: `${windowMs} ms`,
    p50: `${p50.toFixed(0)} ms`,
    p99: `${p99.toFixed(0)} ms`,
    Target: target,
  };
}

/** Each gateway has 48 producers with five batches in flight, and every gateway writes to every partition. */
async function scalingRows(partitions: number): Promise<Row[]> {
  const rows: Row[] = [];
  let alone = 0;
  for (const gateways of [1, 4, 16]) {
    const found = await run({ storage: "s3", windowMs: 250, gateways, partitions, measureMs: 15_000 }, (aws, send) => {
      async function keepSending(producer: number): Promise<never> {
        await aws.sleep(aws.random.below(250));
        for (;;) await send(producer).then(() => aws.sleep(1));
      }
      for (let slot = 0; slot < 5 * 48; slot++) aws.spawn(keepSending(slot % 48));
    });
    alone ||= found.perSecond;
    const ofLinear = found.perSecond / gateways / alone;
    rows.push({
      Gateways: gateways,
      "MiB/s": ((found.perSecond * batchBytes) / mebibyte).toFixed(1),
      p99: `${found.p99.toFixed(0)} ms`,
      "Write units a second": found.writeUnits.toFixed(0),
      "For each partition": (found.writeUnits / partitions).toFixed(0),
      "PUTs a second": found.puts.toFixed(0),
      "Of linear": `${ofLinear.toFixed(2)}, ${verdict("0.8", ofLinear >= 0.8)}`,
    });
  }
  return rows;
}

export const gateway: Part = {
  name: "gateway",
  about: "the gateway's produce latency on S3 and Express, and 1 to 16 gateways, simulated",
  async run() {
    const rows = [await latencyRow("s3", 250, 250, 500), await latencyRow("express", 25, 100, 100)];
    printTable("Produce through a busy gateway: 5 MiB/s in 16 KiB batches to 12 partitions, simulated", rows);
    printTable("Gateways that share 12 partitions on S3, simulated", await scalingRows(12));
  },
};
