// What Kafka's own tools measure, on any system that speaks its protocol.
import assert from "node:assert/strict";
import { uniqueName } from "../../test/http/api.ts";
import { timed } from "./machine.ts";
import type { Ask } from "./tool-runner.ts";

export type Target = Readonly<{
  ask: Ask;
  bootstrap: string;
  flushes: boolean;
  /** Finishes the work that produces left for the background. */
  settle(topic: string, partitions: number): Promise<void>;
  /** Waits until a deleted topic's files have gone, which would otherwise slow the next measure. */
  purge(topic: string): Promise<void>;
}>;

type Traffic = Readonly<{ producers: number; partitions: number; recordBytes: number; batchSize: number }>;

/** `count` is how much the first trial does. Each later one is sized by the last, to take about `ms`. */
export type Measure = Readonly<{
  name: string;
  unit: string;
  goal: number;
  count: number;
  run(target: Target, count: number): Promise<Readonly<{ value: number; ms: number }>>;
}>;

const large: Traffic = { producers: 1, partitions: 1, recordBytes: 1_024, batchSize: 1_000_000 };
const small: Traffic = { producers: 16, partitions: 1, recordBytes: 100, batchSize: 1_200 };
/** So that a backlog fits the page cache, and the disk. */
export const largeRecordsMax = 1_500_000;

async function onNewTopic<T>(target: Target, partitions: number, work: (topic: string) => Promise<T>): Promise<T> {
  const { ask, bootstrap, flushes } = target;
  const topic = uniqueName();
  await ask("create", bootstrap, topic, partitions, flushes);
  await ask("offsets", bootstrap, topic, partitions);
  const result = await work(topic);
  await ask("delete", bootstrap, topic);
  await target.purge(topic);
  return result;
}

/** kafka-producer-perf-test. Gives the slowest copy's own time, and the offsets that are not records. */
export async function produce(
  { ask, bootstrap }: Target,
  topic: string,
  traffic: Traffic,
  count: number,
  ...more: string[]
) {
  const { producers, partitions, recordBytes, batchSize } = traffic;
  const each = Math.ceil(count / producers);
  const settings = { "bootstrap.servers": bootstrap, acks: "all", "enable.idempotence": true, "batch.size": batchSize };
  // With the default of 32 MiB, a producer of small batches would spend the trial filling its buffer.
  const properties = Object.entries({ ...settings, "buffer.memory": Math.max(1 << 20, 32 * batchSize) }).map((pair) =>
    pair.join("="),
  );
  const flags = ["--topic", topic, "--num-records", each, "--record-size", recordBytes, "--throughput", -1, ...more];
  const printed = await ask("run", producers, "ProducerPerformance", ...flags, "--producer-props", ...properties);
  const totals = [...printed.matchAll(/(\d+) records sent, ([\d.]+) records\/sec[^\t]*?50th/g)];
  assert.deepEqual(
    totals.map(([, sent]) => Number(sent)),
    Array(producers).fill(each),
    printed.slice(-500),
  );
  const records = each * producers;
  const markers = Number(await ask("offsets", bootstrap, topic, partitions)) - records;
  assert(more.length > 0 ? markers >= 0 : markers === 0, "the log grew by what was acknowledged");
  return { records, markers, ms: Math.max(...totals.map(([, , perSecond]) => (1_000 * each) / Number(perSecond))) };
}

const megabytesPerSecond = (records: number, ms: number) => (records * large.recordBytes) / 1_000 / ms;

const smallBatches =
  (traffic: Traffic): Measure["run"] =>
  (target, count) =>
    onNewTopic(target, traffic.partitions, async (topic) => {
      const { records, ms } = await produce(target, topic, traffic, count);
      return { value: (1_000 * records) / ms, ms };
    });

const sustained: Measure["run"] = (target, count) =>
  onNewTopic(target, 1, async (topic) => {
    const produced = await produce(target, topic, large, Math.min(count, largeRecordsMax));
    const ms = produced.ms + (await timed(() => target.settle(topic, 1)));
    return { value: megabytesPerSecond(produced.records, ms), ms };
  });

/** kafka-consumer-perf-test, by its time spent fetching, which leaves out joining the group. */
const backlog: Measure["run"] = (target, count) =>
  onNewTopic(target, 1, async (topic) => {
    const { records } = await produce(target, topic, large, Math.min(count, largeRecordsMax / 3));
    await target.settle(topic, 1);
    const flags = ["--bootstrap-server", target.bootstrap, "--topic", topic, "--messages", records, "--hide-header"];
    const fields = (await target.ask("run", 1, "ConsumerPerformance", ...flags)).split(", ");
    assert.equal(Number(fields[4]), records, fields.join());
    return { value: megabytesPerSecond(records, Number(fields[7])), ms: Number(fields[7]) };
  });

/** kafka-e2e-latency. It gives percentiles only in whole milliseconds, so the mean is taken too. */
const latency =
  (pattern: RegExp): Measure["run"] =>
  (target, count) =>
    onNewTopic(target, 1, async (topic) => {
      const printed = await target.ask(
        "run",
        1,
        "EndToEndLatency",
        target.bootstrap,
        topic,
        count,
        "all",
        small.recordBytes,
      );
      return {
        value: Number(pattern.exec(printed)?.[1]),
        ms: count * Number(/Avg latency: ([\d.]+)/.exec(printed)?.[1]),
      };
    });

/** The tool commits after each millisecond of sending, and each commit leaves one marker. */
const transactions: Measure["run"] = (target, count) =>
  onNewTopic(target, 1, async (topic) => {
    const flags = ["--transactional-id", topic, "--transaction-duration-ms", "1"];
    const { markers, ms } = await produce(
      target,
      topic,
      { ...small, producers: 1, batchSize: 1_000_000 },
      count,
      ...flags,
    );
    return { value: (1_000 * markers) / ms, ms };
  });

export const measures: readonly Measure[] = [
  { name: "1 KiB records in large batches, until sealed", unit: "MB/s", goal: 1, count: 300_000, run: sustained },
  { name: "Small batches, 16 producers", unit: "records/s", goal: 1.5, count: 50_000, run: smallBatches(small) },
  {
    name: "The same over 100 partitions",
    unit: "records/s",
    goal: 3,
    count: 50_000,
    run: smallBatches({ ...small, partitions: 100 }),
  },
  {
    name: "Small batches, 1 producer",
    unit: "records/s",
    goal: 1,
    count: 15_000,
    run: smallBatches({ ...small, producers: 1 }),
  },
  { name: "Reading a backlog", unit: "MB/s", goal: 0.8, count: 300_000, run: backlog },
  { name: "Produce to consume, median", unit: "ms", goal: 1, count: 1_000, run: latency(/50th = (\d+)/) },
  { name: "Produce to consume, mean", unit: "ms", goal: 1, count: 1_000, run: latency(/Avg latency: ([\d.]+)/) },
  { name: "Transactions", unit: "a second", goal: 1, count: 100_000, run: transactions },
];

/** Until a first record is acknowledged on a new topic. */
export async function firstRecord(target: Target): Promise<void> {
  await target.ask("create", target.bootstrap, "first", 1, target.flushes);
  await produce(target, "first", { ...small, producers: 1 }, 1);
}
