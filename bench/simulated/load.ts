import { quantile } from "../report.ts";
import { payloadOf, produceByTopic, produceTo } from "./clients.ts";
import { Deployment, type Layout } from "./deployment.ts";

export type Load = Readonly<{
  partitions: number;
  /** To each partition. Each has one request under way at a time. */
  producers: number;
  /** Between an answer and the producer's next request. */
  pauseMs?: number;
  byTopic?: boolean;
  warmUpMs: number;
  measureMs: number;
}>;

export const batchBytes = 1_024;
const topic = "bench";

/** Runs producers against a new deployment, background work and all. Only what ends after the warm-up counts. */
export async function runLoad(layout: Layout, load: Load) {
  const aws = new Deployment(layout);
  await aws.addTopic(topic, load.partitions, { "compression.type": "uncompressed" });
  aws.startBackground();
  const payload = payloadOf(batchBytes, aws.now);
  let tookMs: number[] = [];

  async function keepProducing(partition: number): Promise<never> {
    // Otherwise they would all arrive in step.
    await aws.sleep(aws.random.below(200));
    for (;;) {
      const target = { topic, partition };
      const ms = await (load.byTopic ? produceByTopic(aws, target, batchBytes) : produceTo(aws, target, payload));
      tookMs.push(ms);
      if (load.pauseMs) await aws.sleep(load.pauseMs);
    }
  }

  for (let made = 0; made < load.partitions * load.producers; made++) aws.spawn(keepProducing(made % load.partitions));
  await aws.runFor(load.warmUpMs);
  tookMs = [];
  aws.meter.reset();
  aws.busyMs = 0;
  await aws.runFor(load.measureMs);
  return { aws, tookMs, perSecond: (tookMs.length * 1000) / load.measureMs };
}

/** The median and the 99th percentile, each beside that of the floor on the same model. */
export function overFloor({ aws, tookMs }: Awaited<ReturnType<typeof runLoad>>) {
  const floorMs = Array.from({ length: 200_000 }, () => aws.latency.floor(batchBytes));
  const at = (share: number) => {
    const [ms, floor] = [quantile(tookMs, share), quantile(floorMs, share)];
    return { ms, floor, ratio: ms / floor, text: `${ms.toFixed(0)} ms (${(ms / floor).toFixed(2)})` };
  };
  return { p50: at(0.5), p99: at(0.99) };
}

/** `ratioMax` is the target for latency over the floor. */
export const layouts = [
  { name: "S3, follower functions", storage: "s3", direct: false, ratioMax: 1.3 },
  { name: "S3, direct", storage: "s3", direct: true, ratioMax: 1.15 },
  { name: "Express, direct", storage: "express", direct: true, ratioMax: 1.5 },
] as const;
