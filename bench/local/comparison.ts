import { randomBytes } from "node:crypto";
import { kafkaVersion } from "../../test/kafka/classpath.ts";
import { barChart } from "../chart.ts";
import { printTable, quantile, verdict } from "../report.ts";
import { type Cairnlog, withCairnlog } from "./cairnlog.ts";
import { kafkaStalls, kafkaSystem, type Mode } from "./kafka.ts";
import { type KafkaCluster, withKafka } from "./kafka-cluster.ts";
import { load, machine } from "./machine.ts";
import { large, measure, type Speeds, warmUp } from "./measures.ts";
import type { Failure } from "./system.ts";

type Name = keyof Speeds | Failure;
type Results = Readonly<{ trials: Awaited<ReturnType<typeof measure>>; crash: number; hang: number; load: string }>;

const measures: readonly Readonly<{ name: Name; label: string; unit: string }>[] = [
  { name: "crash", label: "longest stall, leader crashes", unit: "ms" },
  { name: "hang", label: "longest stall, leader hangs", unit: "ms" },
  { name: "produce", label: "1 MiB batches, 4 producers", unit: "MB/s" },
  { name: "produceCrowded", label: "1 MiB batches, 16 producers", unit: "MB/s" },
  { name: "produceAndSettle", label: "1 MiB batches, until sealed", unit: "MB/s" },
  { name: "smallBatches", label: "small batches, 16 producers", unit: "batches/s" },
  { name: "smallBatchesAlone", label: "small batches, 1 producer", unit: "batches/s" },
  { name: "backlog", label: "reading a backlog", unit: "MB/s" },
  { name: "latencyMedian", label: "produce to consume, p50", unit: "ms" },
  { name: "latencyTail", label: "produce to consume, p99", unit: "ms" },
];

const mustMatchFlushing: readonly Name[] = ["produce", "produceCrowded"];

const figure = (value: number) => Number(value.toPrecision(3)).toLocaleString("en-US", { maximumFractionDigits: 3 });
const ratio = (value: number) => Number(value.toPrecision(2)).toString();

async function runKafka(cluster: KafkaCluster): Promise<Record<Mode, Results>> {
  const [flushing, defaults] = [kafkaSystem(cluster, "flushing"), kafkaSystem(cluster, "defaults")];
  // Without flushes the brokers serve more calls in the time, and so compile sooner.
  await warmUp(defaults);
  await warmUp(flushing);
  const trials = { flushing: await measure(flushing), defaults: await measure(defaults) };
  const topics = { flushing: await flushing.createTopic(), defaults: await defaults.createTopic() };
  const hang = await kafkaStalls(cluster, topics, "hang");
  const crash = await kafkaStalls(cluster, topics, "crash");
  const resultsOf = (mode: Mode) => ({ trials: trials[mode], crash: crash[mode], hang: hang[mode], load: load() });
  return { flushing: resultsOf("flushing"), defaults: resultsOf("defaults") };
}

async function runCairnlog(system: Cairnlog): Promise<Results> {
  await warmUp(system);
  const trials = await measure(system);
  const topic = await system.createTopic();
  const hung = await system.stall(topic, "hang");
  await system.setFault(hung.broker, { mode: "none" });
  const crashed = await system.stall(topic, "crash");
  return { trials, crash: crashed.stallMs, hang: hung.stallMs, load: load() };
}

const samplesOf = (results: Results, name: Name): number[] =>
  name === "crash" || name === "hang" ? [results[name]] : results.trials.map((trial) => trial[name]);

const medianOf = (results: Results, name: Name): number => quantile(samplesOf(results, name), 0.5);

function cell(results: Results, name: Name): string {
  const samples = samplesOf(results, name);
  const spread = samples.length > 1 ? ` (${figure(Math.min(...samples))}–${figure(Math.max(...samples))})` : "";
  return figure(medianOf(results, name)) + spread;
}

export async function comparison(): Promise<void> {
  const values = randomBytes(large.records * large.recordBytes);
  const { flushing, defaults } = await withKafka(values, runKafka);
  const ours = await withCairnlog(values, runCairnlog);

  /** Over 1, cairnlog is the faster. */
  const speedOver = (kafka: Results, name: Name, unit: string) =>
    (medianOf(ours, name) / medianOf(kafka, name)) ** (unit === "ms" ? -1 : 1);
  const columns = (show: (results: Results) => string) => ({
    cairnlog: show(ours),
    "Kafka, flushing": show(flushing),
    "Kafka, defaults": show(defaults),
  });
  printTable(`Beside Kafka ${kafkaVersion}: median of the trials, and their range (${machine()})`, [
    ...measures.map(({ name, label, unit }) => ({
      measure: `${label}, ${unit}`,
      ...columns((results) => cell(results, name)),
      "speed over flushing": ratio(speedOver(flushing, name, unit)),
      "over defaults": ratio(speedOver(defaults, name, unit)),
    })),
    {
      measure: "load average after each trial, and the stalls",
      ...columns((results) => [...results.trials, results].map(({ load }) => load).join(", ")),
    },
  ]);
  console.log(verdict("A crash stalls at most a tenth as long as Kafka", speedOver(defaults, "crash", "ms") >= 10));
  for (const { name, label, unit } of measures.filter(({ name }) => mustMatchFlushing.includes(name)))
    console.log(verdict(`${label}: at least as fast as flushing Kafka`, speedOver(flushing, name, unit) >= 1));

  const bars = measures
    .filter(({ name }) => name !== "crash" && name !== "hang")
    .map(({ name, label, unit }) => ({
      label,
      value: speedOver(flushing, name, unit),
      ...(mustMatchFlushing.includes(name) && { target: 1 }),
    }));
  barChart(
    "versus-kafka-http",
    "The local server's speed over HTTP, where Kafka flushing every write is 1",
    bars,
    ratio,
  );
}
