import { alternativesTo } from "../../cli/cost/alternatives.ts";
import { type Bill, billOf, totalOf } from "../../cli/cost/bill.ts";
import { usageOf } from "../../cli/cost/model.ts";
import { secondsPerMonth } from "../../cli/cost/prices.ts";
import { tasksFor } from "../../cli/cost/tasks.ts";
import type { Usage } from "../../cli/cost/usage.ts";
import { defaultWorkload, type Workload } from "../../cli/cost/workload.ts";
import { mebibyte } from "../../shared/limits.ts";
import { defaultTuning } from "../../shared/tuning.ts";
import { type Axis, type Line, lineChart } from "../chart.ts";
import type { Part } from "../part.ts";
import { printTable, type Row, verdict } from "../report.ts";
import { javaDefaults, recommended } from "./java-producer.ts";
import { countProcessTraffic } from "./process-traffic.ts";
import { countIdle, countTraffic } from "./traffic.ts";

const minuteMs = 60_000;
const kibibyte = 1_024;

const whole = (count: number) => Math.round(count).toLocaleString("en-US");
const modelled = (workload: Workload) => totalOf(billOf(workload, usageOf(workload)));
const kinesis = (workload: Workload) => alternativesTo(workload)["Kinesis on demand"];
const sizeOf = (bytes: number) =>
  bytes < mebibyte ? `${Number((bytes / kibibyte).toFixed(1))} KiB` : `${Number((bytes / mebibyte).toFixed(1))} MiB`;

/** What lies behind each line of the bill, for a month. */
function countsOf(perSecond: Usage): Readonly<Record<string, string>> {
  const count = (kind: keyof Usage) => whole(Number((perSecond[kind] * secondsPerMonth).toPrecision(3)));
  return {
    "S3 requests": `${count("objectWrites")} PUT or LIST, ${count("objectReads")} GET`,
    DynamoDB: `${count("tableWriteUnits")} write units, ${count("tableReadUnits")} read units`,
    Lambda: `${count("invocations")} runs, ${count("waitingGibSeconds")} GiB-seconds waiting`,
    "HTTP API": `${count("frontUnits")} units`,
  };
}

function rowsOf(bill: Bill, perSecond: Usage): Row[] {
  const counts = countsOf(perSecond);
  return Object.entries({ ...bill, Total: totalOf(bill) }).map(([item, dollars]) => {
    return { Item: item, Counted: counts[item] ?? "", "A month": `$${dollars.toFixed(2)}` };
  });
}

/** Equal steps on a logarithmic axis. */
const stepsOf = ({ ticks }: Axis, count: number): number[] =>
  Array.from(
    { length: count + 1 },
    (_, at) => (ticks[0] ?? 1) * (Math.max(...ticks) / (ticks[0] ?? 1)) ** (at / count),
  );

function chartCrossovers(): void {
  const dollars = (ticks: number[]) => ({
    title: "Dollars a month",
    ticks,
    format: (tick: number) => `$${whole(tick)}`,
  });
  const crossovers: Row[] = [];
  function chart(name: string, title: string, across: Axis, up: Axis, ours: Record<string, (x: number) => Workload>) {
    const line = (label: string, price: (x: number) => number): Line => {
      return { label, points: stepsOf(across, 48).map((x) => [x, price(x)]) };
    };
    const lines: Line[] = [];
    for (const [label, at] of Object.entries(ours)) {
      lines.push(line(label, (x) => modelled(at(x))));
      const steps = stepsOf(across, 2_000);
      const isCheaper = steps.map((x) => modelled(at(x)) < kinesis(at(x)));
      const turns = steps.filter((_, index) => index > 0 && isCheaper[index] !== isCheaper[index - 1]);
      crossovers.push({ Chart: title, Line: label, "Crosses at": turns.map(across.format).join(", ") || "never" });
    }
    const [first] = Object.values(ours);
    for (const label of ["Kinesis on demand", "MSK Serverless"] as const)
      if (first) lines.push(line(label, (x) => alternativesTo(first(x))[label]));
    lineChart(name, title, across, up, lines);
  }

  const sizes = { title: "Batch size", ticks: [16, 64, 256, 1_024, 4_096].map((it) => it * kibibyte), format: sizeOf };
  chart("cost-by-batch", "At 1 MiB/s, batch size decides (modelled)", sizes, dollars([30, 100, 300, 1e3, 3e3, 1e4]), {
    cairnlog: (batchBytes) => ({ ...defaultWorkload, batchBytes }),
    "cairnlog, Express, direct": (batchBytes) => ({ ...defaultWorkload, batchBytes, storage: "express", direct: true }),
  });
  const rates = { title: "Requests a day", ticks: [100, 1e3, 1e4, 1e5, 1e6], format: whole };
  const small = (daily: number) => ({
    ...defaultWorkload,
    batchBytes: kibibyte,
    bytesPerSecond: (daily * kibibyte) / 86_400,
  });
  chart("cost-by-rate", "With 1 KiB requests, their number decides (modelled)", rates, dollars([1, 10, 100, 1e3]), {
    "cairnlog, read each minute": (daily) => ({ ...small(daily), fetchEveryMs: minuteMs }),
    "cairnlog, reader waiting": small,
  });
  printTable("Where the model crosses Kinesis on demand", crossovers);
}

export const cost: Part = {
  name: "cost",
  about: "the bill at 1 MiB/s from counted calls, and the crossover charts",
  async run() {
    // A short retention brings the run to the same steady state, in which each new segment pushes out an old one.
    const counted = await countTraffic(
      { ...defaultWorkload, retentionMs: 10 * minuteMs },
      30 * minuteMs,
      30 * minuteMs,
    );
    const bill = billOf(defaultWorkload, counted);
    printTable("1 MiB batches at 1 MiB/s, one waiting reader, a day's retention, simulated", rowsOf(bill, counted));
    const others = Object.entries(alternativesTo(defaultWorkload)).map(([service, dollars]) => ({
      Service: service,
      "A month": `$${dollars.toFixed(2)}`,
      "Ours over theirs": (totalOf(bill) / dollars).toFixed(2),
    }));
    printTable("The same traffic elsewhere", others);
    console.log(verdict("Half of Kinesis on demand", totalOf(bill) <= kinesis(defaultWorkload) / 2));
    console.log(`"cairnlog cost" says $${modelled(defaultWorkload).toFixed(2)}.`);
    chartCrossovers();
  },
};

export const events: Part = {
  name: "events",
  about: "the bill for 200 single events a second through the gateway, from counted calls",
  async run() {
    const traffic = {
      bytesPerSecond: 200 * kibibyte,
      batchBytes: kibibyte,
      partitions: 6,
      readers: 2,
      windowMs: 1_000,
    };
    for (const [idempotencyKeys, dollarsMax] of [
      [false, 130],
      [true, 600],
    ] as const) {
      const workload = { ...defaultWorkload, ...traffic, idempotencyKeys };
      // Garbage collection has begun by the end of the warm-up. Keys are slow to simulate, so that run is shorter.
      const [warmUp, minutes] = idempotencyKeys ? [16, 15] : [20, 30];
      const counted = await countTraffic(workload, warmUp * minuteMs, minutes * minuteMs);
      const bill = billOf(workload, counted);
      const keys = idempotencyKeys ? "an idempotency key on each" : "no idempotency keys";
      printTable(
        `200 events of 1 KiB a second, 6 partitions, 2 readers, a 1 s window, ${keys}, simulated`,
        rowsOf(bill, counted),
      );
      console.log(verdict(`$${dollarsMax}`, totalOf(bill) <= dollarsMax));
      console.log(`"cairnlog cost" says $${modelled(workload).toFixed(2)}.`);
    }
  },
};

export const kafkaCost: Part = {
  name: "kafka-cost",
  about: "the bill for Kafka producers at 1 and 25 MiB/s through the gateway, from counted calls",
  async run() {
    const cases = [
      {
        mebibytes: 1,
        about: "Java's defaults",
        config: javaDefaults,
        batchKib: 8,
        against: "Kinesis on demand",
        share: 1,
      },
      {
        mebibytes: 25,
        about: "the recommended settings",
        config: recommended,
        batchKib: 64,
        against: "Kinesis Advantage",
        share: 0.5,
      },
    ] as const;
    for (const { mebibytes, about, config, batchKib, against, share } of cases) {
      const traffic = { bytesPerSecond: mebibytes * mebibyte, batchBytes: batchKib * kibibyte, partitions: 12 };
      const guessed = { ...defaultWorkload, ...traffic, kafka: true, windowMs: 500 };
      const workload = { ...guessed, tasks: tasksFor(guessed) };
      const sent = { batches: 0, bytes: 0 };
      const [warmUpMs, measureMs] = [20 * minuteMs, 15 * minuteMs];
      const counted = await countProcessTraffic({ ...workload, retentionMs: 10 * minuteMs }, warmUpMs, measureMs, {
        ...config,
        count: 4,
        sent,
      });
      if (sent.bytes < (0.98 * workload.bytesPerSecond * (warmUpMs + measureMs)) / 1000)
        throw new Error("The producers fell behind");
      const bill = billOf(workload, counted);
      printTable(
        `${mebibytes} MiB/s from 4 producers with ${about}, 12 partitions, a 500 ms window, simulated`,
        rowsOf(bill, counted),
      );
      const dollarsMax = share * alternativesTo(workload)[against];
      console.log(verdict(`$${dollarsMax.toFixed(0)}`, totalOf(bill) <= dollarsMax));
      const batchBytes = sent.bytes / sent.batches;
      console.log(
        `A batch had ${sizeOf(batchBytes)}. For that, "cairnlog cost" says $${modelled({ ...workload, batchBytes }).toFixed(2)}.`,
      );
    }
  },
};

export const idle: Part = {
  name: "idle",
  about: "the bill with 100 partitions and no traffic, from counted calls",
  async run() {
    const workload = { ...defaultWorkload, bytesPerSecond: 0 };
    for (const [bytesEach, dollarsMax] of [
      [kibibyte, 3.3],
      [defaultTuning.segmentBytesMax, 4],
    ] as const) {
      // A day includes the daily garbage collection.
      const counted = await countIdle(100, bytesEach, 24 * 60 * minuteMs);
      const bill = billOf(workload, counted);
      printTable(
        `Idle, 100 partitions of ${sizeOf(bytesEach)}, without their storage, simulated`,
        rowsOf(bill, counted),
      );
      console.log(verdict(`$${dollarsMax.toFixed(2)}`, totalOf(bill) <= dollarsMax));
    }
  },
};
