import { setTimeout as sleep } from "node:timers/promises";
import { range } from "../../test/http/api.ts";
import { kafkaVersion } from "../../test/kafka/classpath.ts";
import { barChart } from "../chart.ts";
import { printTable, quantile, verdict } from "../report.ts";
import { withCairnlog } from "./cairnlog.ts";
import { withKafka } from "./kafka-cluster.ts";
import { cpuMs, load, machine, residentMiB } from "./machine.ts";
import { firstRecord, type Measure, measures, type Target } from "./tool-measures.ts";
import { type Ask, withTools } from "./tool-runner.ts";

const trials = Number(process.env.TRIALS ?? 3);
const trialMs = 6_000;
const restMs = 5_000;
/** A pattern that picks some of the measures, while tuning. */
const chosen = measures.filter(({ name }) => new RegExp(process.env.MEASURES ?? "", "i").test(name));

type Results = Map<Measure, number[]>;
type Footprint = Readonly<{ startMs: number; residentMiB: number }>;

async function footprintOf(target: Target, startedAt: number, pids: readonly number[]): Promise<Footprint> {
  await firstRecord(target);
  const startMs = performance.now() - startedAt;
  await sleep(restMs);
  return { startMs, residentMiB: pids.reduce((sum, pid) => sum + residentMiB(pid), 0) };
}

/** A first trial of each measure warms the servers up, and sizes the rest. */
async function measureAll(
  target: Target,
  trials: number,
  onTrial = (_measure: Measure, _units: number) => {},
): Promise<Results> {
  const results: Results = new Map();
  for (const measure of chosen) {
    let { count } = measure;
    const values: number[] = [];
    for (const trial of range(trials + 1)) {
      const { value, ms } = await measure.run(target, count);
      if (trial > 0) values.push(value);
      onTrial(measure, (value * ms) / 1_000);
      count = Math.min(10 * count, Math.ceil((count * trialMs) / ms));
    }
    console.error(`${measure.name}: ${values.map(figure).join(", ")} ${measure.unit}, load ${load()}`);
    results.set(measure, values);
  }
  return results;
}

const nothing = async () => {};

const runKafka = (ask: Ask) =>
  withKafka(new Uint8Array(), async ({ bootstrap, startedAt, pids }) => {
    const target = { ask, bootstrap, flushes: false, settle: nothing, purge: nothing };
    const footprint = await footprintOf(target, startedAt, pids);
    // A JVM takes minutes to compile its hot paths, and does so soonest without flushes.
    await measureAll(target, 1);
    const flushing = await measureAll({ ...target, flushes: true }, trials);
    const defaults = await measureAll(target, trials);
    await ask("leave", bootstrap);
    return { footprint, defaults, flushing };
  });

export function runCairnlog(ask: Ask) {
  const startedAt = performance.now();
  return withCairnlog(new Uint8Array(), async (system) => {
    const { bootstrapServers: bootstrap } = await system.api.get("/v1/kafka");
    const settle = (topic: string) => system.settle(topic);
    const target = { ask, bootstrap, flushes: false, settle, purge: (topic: string) => system.purged(topic) };
    const footprint = await footprintOf(target, startedAt, [system.pid]);
    const perCore = new Map<Measure, number>();
    let usedMs = cpuMs(system.pid);
    const results = await measureAll(target, trials, (measure, units) => {
      perCore.set(measure, (1_000 * units) / (cpuMs(system.pid) - usedMs));
      usedMs = cpuMs(system.pid);
    });
    await ask("leave", bootstrap);
    return { footprint, results, perCore };
  });
}

const figure = (value: number) => Number(value.toPrecision(3)).toLocaleString("en-US", { maximumFractionDigits: 3 });
const ratio = (value: number) => Number(value.toPrecision(2)).toString();
const median = (results: Results, measure: Measure) => quantile(results.get(measure) ?? [], 0.5);

function cell(results: Results, measure: Measure): string {
  const values = results.get(measure) ?? [];
  return `${figure(median(results, measure))} (${figure(Math.min(...values))}–${figure(Math.max(...values))})`;
}

export async function toolComparison(): Promise<void> {
  const { kafka, ours } = await withTools(async (ask) => ({
    kafka: await runKafka(ask),
    ours: await runCairnlog(ask),
  }));
  /** Over 1, cairnlog is the faster. */
  const speedOver = (theirs: Results, measure: Measure) =>
    (median(ours.results, measure) / median(theirs, measure)) ** (measure.unit === "ms" ? -1 : 1);

  printTable(
    `Kafka ${kafkaVersion}'s own tools: median of the trials, and their range (${machine()})`,
    chosen.map((measure) => ({
      measure: `${measure.name}, ${measure.unit}`,
      cairnlog: cell(ours.results, measure),
      "Kafka, flushing": cell(kafka.flushing, measure),
      "Kafka, defaults": cell(kafka.defaults, measure),
      "speed over flushing": ratio(speedOver(kafka.flushing, measure)),
      "over defaults": ratio(speedOver(kafka.defaults, measure)),
      target: verdict(`${measure.goal}`, speedOver(kafka.flushing, measure) >= measure.goal),
    })),
  );
  const footprints = { startMs: "Start to first record, ms", residentMiB: "Memory at rest, MiB" } as const;
  printTable(
    "From nothing",
    (["startMs", "residentMiB"] as const).map((name) => ({
      measure: footprints[name],
      cairnlog: figure(ours.footprint[name]),
      Kafka: figure(kafka.footprint[name]),
      target: verdict("a fifth", ours.footprint[name] <= kafka.footprint[name] / 5),
    })),
  );
  if (chosen.length < measures.length) return;
  printTable(
    "cairnlog for each core of its own CPU time, in the last trial, with the stores and all background work",
    chosen
      .filter(({ name }) => /batches|partitions/.test(name))
      .map((measure) => ({
        measure: `${measure.name}, ${measure.unit}`,
        cairnlog: figure(ours.perCore.get(measure) ?? 0),
      })),
  );
  const bars = chosen.map((measure) => ({
    label: measure.name,
    value: speedOver(kafka.flushing, measure),
    target: measure.goal,
  }));
  barChart("versus-kafka", "The local server's speed, where Kafka flushing every write is 1", bars, ratio);
}
