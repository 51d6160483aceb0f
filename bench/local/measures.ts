import { quantile } from "../report.ts";
import { load, timed } from "./machine.ts";
import { pace, type System } from "./system.ts";

export const large = { producers: 4, records: 1_000, recordBytes: 1_024 };
const crowded = { ...large, producers: 16 };
const small = { producers: 16, records: 10, recordBytes: pace.recordBytes };
const alone = { ...small, producers: 1 };

const trials = 5;
const trialMs = 3_000;
/** A JVM needs many calls before it has compiled a path. */
const warmUpMs = 10_000;

export type Speeds = Awaited<ReturnType<typeof trial>>;

async function onNewTopic<T>(system: System, work: (topic: string) => Promise<T>): Promise<T> {
  const topic = await system.createTopic();
  const result = await work(topic);
  await system.deleteTopic(topic);
  return result;
}

async function trial(system: System, ms: number) {
  const batchesPerSecond = (workload: typeof small) =>
    onNewTopic(system, async (topic) => {
      const produced = await system.produce(topic, { ...workload, ms });
      return (1_000 * produced.records) / workload.records / produced.ms;
    });
  const smallBatches = await batchesPerSecond(small);
  const smallBatchesAlone = await batchesPerSecond(alone);
  const latencies = await onNewTopic(system, (topic) => system.deliver(topic, ms));
  const megabytesPerSecond = (records: number, ms: number) => (records * large.recordBytes) / 1_000 / ms;
  // Large batches get no longer in the warm-up, since a fast disk takes gigabytes in that time.
  const crowd = await onNewTopic(system, (topic) => system.produce(topic, { ...crowded, ms: trialMs }));
  return onNewTopic(system, async (topic) => {
    const produced = await system.produce(topic, { ...large, ms: trialMs });
    const settleMs = await timed(() => system.settle(topic));
    const read = await system.read(topic);
    return {
      produce: megabytesPerSecond(produced.records, produced.ms),
      produceCrowded: megabytesPerSecond(crowd.records, crowd.ms),
      produceAndSettle: megabytesPerSecond(produced.records, produced.ms + settleMs),
      smallBatches,
      smallBatchesAlone,
      backlog: megabytesPerSecond(read.records, read.ms),
      latencyMedian: quantile(latencies, 0.5),
      latencyTail: quantile(latencies, 0.99),
    };
  });
}

export const warmUp = (system: System): Promise<unknown> => trial(system, warmUpMs);

/** Every trial's figures, and the load average after it. */
export async function measure(system: System): Promise<(Speeds & Readonly<{ load: string }>)[]> {
  const results = [];
  while (results.length < trials) results.push({ ...(await trial(system, trialMs)), load: load() });
  return results;
}
