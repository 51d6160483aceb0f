import { type Command, InvalidArgumentError, Option } from "commander";
import { limits, mebibyte } from "../../shared/limits.ts";
import { s3CommitWindowMs } from "../../shared/tuning.ts";
import { choice, examples, natural, positive } from "../arguments.ts";
import { alternativesTo } from "../cost/alternatives.ts";
import { type Bill, billOf, totalOf } from "../cost/bill.ts";
import { layoutsFor } from "../cost/layouts.ts";
import { usageOf } from "../cost/model.ts";
import { prices } from "../cost/prices.ts";
import { tasksFor, vcpusEach } from "../cost/tasks.ts";
import { handlerMs } from "../cost/usage.ts";
import { batchesPerSecond, defaultWorkload, type Workload } from "../cost/workload.ts";
import type { Session } from "../session.ts";
import { counted } from "../text.ts";
import { UserError, usageExitCode } from "../user-error.ts";

type Rate = Readonly<{ perSecond: number; of: "bytes" | "batches" }>;

type Flags = Readonly<{
  rate: Rate;
  batchSize: number;
  retention: number;
  partitions?: number;
  readers: number;
  fetchEvery: number;
  storage: Workload["storage"];
  direct?: boolean;
  functionUrl?: boolean;
  partitionsPerRequest: number;
  keys: boolean;
  window?: number;
  tasks?: number;
  kafka?: boolean;
  transactions?: boolean;
  pushConsumers: number;
}>;

const bytesIn = new Map(
  Object.entries({
    "": 1,
    b: 1,
    kb: 1e3,
    mb: 1e6,
    gb: 1e9,
    tb: 1e12,
    kib: 2 ** 10,
    mib: 2 ** 20,
    gib: 2 ** 30,
    tib: 2 ** 40,
  }),
);
const msIn = new Map(Object.entries({ ms: 1, s: 1e3, m: 6e4, min: 6e4, h: 36e5, d: 864e5, day: 864e5 }));

/** A little under what one partition takes from 32 producers, or from 250 through a long-lived process. */
const batchesPerPartitionMax = (windowMs: number | undefined) => (windowMs === undefined ? 200 : 3_000);

const assumedSize =
  "This assumes full batches of 1 MiB, which suit cairnlog best. Small ones cost far more for each byte: " +
  "give yours, as in --batch-size 1KiB.";

/** NaN unless `text` is a number and one of `units`. */
function amountOf(text: string, units: ReadonlyMap<string, number>): number {
  const [, amount, unit = ""] = /^(\d{1,15}(?:\.\d{1,9})?)\s*([a-z]*)$/.exec(text.trim().toLowerCase()) ?? [];
  return Number(amount) * (units.get(unit) ?? Number.NaN);
}

function batchSize(text: string): number {
  const bytes = amountOf(text, bytesIn);
  if (bytes >= 1 && bytes <= limits.requestBytesMax) return bytes;
  throw new InvalidArgumentError("It must be a size from 1B to 4MiB, such as 64KiB.");
}

function duration(text: string): number {
  const ms = amountOf(text, msIn);
  if (ms > 0) return ms;
  throw new InvalidArgumentError("It must be a time with its unit, such as 30s, 12h or 7d.");
}

function commitWindow(text: string): number {
  const ms = text.trim() === "0" ? 0 : amountOf(text, msIn);
  if (ms <= limits.commitWindowMsMax) return ms;
  throw new InvalidArgumentError(
    `It must be a time from 0 to ${limits.commitWindowMsMax / 1000}s, such as 250ms or 1s.`,
  );
}

function rate(text: string): Rate {
  const [amount = "", period = "s", ...extra] = text.split("/");
  const perSecond = (1000 * amountOf(amount, bytesIn)) / amountOf(`1${period}`, msIn);
  if (perSecond >= 0 && extra.length === 0) return { perSecond, of: /[a-z]/i.test(amount) ? "bytes" : "batches" };
  throw new InvalidArgumentError("It must be bytes or batches in a unit of time, such as 1MiB/s, 20GB/d or 50/s.");
}

function workloadOf(flags: Flags): Workload {
  const bytesPerSecond = flags.rate.perSecond * (flags.rate.of === "bytes" ? 1 : flags.batchSize);
  const { partitionsPerRequest, kafka = false, transactions = false } = flags;
  const windowMs = flags.window ?? (kafka ? s3CommitWindowMs : undefined);
  if (flags.tasks !== undefined && windowMs === undefined)
    throw new UserError("--tasks needs --window or --kafka.", usageExitCode);
  const partitionsNeeded = Math.ceil(bytesPerSecond / flags.batchSize / batchesPerPartitionMax(windowMs));
  const partitions = flags.partitions ?? Math.max(partitionsPerRequest, partitionsNeeded);
  if (partitionsPerRequest > partitions)
    throw new UserError("--partitions-per-request is above --partitions.", usageExitCode);
  if (partitionsPerRequest * flags.batchSize > limits.requestBytesMax)
    throw new UserError("--partitions-per-request times --batch-size is above the 4MiB of one request.", usageExitCode);
  const workload = {
    bytesPerSecond,
    batchBytes: flags.batchSize,
    retentionMs: flags.retention,
    partitions,
    readers: flags.readers,
    fetchEveryMs: flags.fetchEvery,
    storage: flags.storage,
    direct: flags.direct === true,
    functionUrl: flags.functionUrl === true,
    partitionsPerRequest,
    idempotencyKeys: flags.keys,
    pushConsumers: flags.pushConsumers,
    transactions,
    kafka,
    windowMs,
    tasks: 1,
  };
  const tasksNeeded = windowMs === undefined ? 1 : tasksFor(workload);
  const { tasks = tasksNeeded } = flags;
  if (tasks < tasksNeeded)
    throw new UserError(`--tasks is below the ${tasksNeeded} that this traffic needs.`, usageExitCode);
  return { ...workload, tasks };
}

function notesOn(workload: Workload): string[] {
  const { partitions, readers, fetchEveryMs, retentionMs, windowMs } = workload;
  const notes = [`An estimate, at us-east-1 list prices of ${prices.asOf}, with no free tier or data transfer.`];
  if (windowMs !== undefined)
    notes.push(
      `The gateway is ${counted(workload.tasks, "Fargate task")} of ${vcpusEach(workload)} vCPU, with no load balancer or NAT.`,
    );
  else if (readers > 0 && fetchEveryMs === 0)
    notes.push("Lambda includes a fetch that is always waiting, for each reader and partition: see --fetch-every.");
  if (windowMs === undefined)
    notes.push("A layout with --window is a gateway on Fargate, priced with no load balancer or NAT.");
  notes.push("With --storage express, each replica is in one zone and is lost with it.");
  if (workload.pushConsumers > 0)
    notes.push(`A push handler is taken to need ${handlerMs} ms. Its own function is not counted.`);
  if (retentionMs > defaultWorkload.retentionMs) notes.push("Kinesis is priced with one day of retention.");
  if (batchesPerSecond(workload) / partitions > batchesPerPartitionMax(windowMs))
    notes.push(`This needs more partitions: one takes about ${batchesPerPartitionMax(windowMs)} batches a second.`);
  return notes;
}

function linesOf(bill: Bill, width = 20): string[] {
  const format = new Intl.NumberFormat("en-US", { style: "currency", currency: "USD" });
  return Object.entries(bill).map(([item, dollars]) => `  ${item.padEnd(width)}${format.format(dollars).padStart(14)}`);
}

function recommendation([best]: ReturnType<typeof layoutsFor>, alternatives: Bill): string {
  const cheaper = Object.keys(alternatives).filter((name) => Number(alternatives[name]) < Number(best?.total));
  const elsewhere =
    cheaper.length > 0 ? `Cheaper still: ${cheaper.join("; ")}.` : "Nothing listed elsewhere is cheaper.";
  return `The cheapest layout is ${best?.layout}. ${elsewhere}`;
}

const parsed = <T>(flags: string, about: string, parse: (text: string) => T, fallback: string) =>
  new Option(flags, about).argParser(parse).default(parse(fallback), fallback);

export function addCost(program: Command, session: Session): void {
  program
    .command("cost")
    .description("estimate the monthly AWS bill, beside Kinesis and MSK, and name the cheapest layout")
    .addOption(parsed("--rate <rate>", "what is produced, in bytes (5GB/h) or in batches (50/s)", rate, "1MiB/s"))
    .addOption(
      parsed("--batch-size <size>", "one request's records for one partition, after compression", batchSize, "1MiB"),
    )
    .addOption(parsed("--retention <time>", "how long records are kept", duration, "1d"))
    .option("--partitions <count>", "how many share the rate (default: as few as can)", positive)
    .option("--readers <count>", "how many read everything", natural, 1)
    .addOption(
      new Option("--fetch-every <time>", "how often they fetch").argParser(duration).default(0, "always waiting"),
    )
    .addOption(choice("--storage <kind>", "the brokers' buckets", ["s3", "express"]).default("s3"))
    .option("--partitions-per-request <count>", "how many partitions one request has a batch for", positive, 1)
    .option("--no-keys", "without idempotency keys")
    .option("--push-consumers <count>", "how many Lambda handlers are pushed everything", natural, 0)
    .option("--transactions", "each request is a transaction")
    .option("--kafka", "the producers are Kafka clients, through the gateway")
    .option("--window <time>", "go through the gateway with this commit window, not Lambda", commitWindow)
    .option("--tasks <count>", "the gateway's tasks (default: as few as can)", positive)
    .option("--direct", "with directReplication")
    .option("--function-url", "with a Function URL in place of the HTTP API")
    .addHelpText(
      "after",
      examples(
        "cost --rate 1MiB/s --batch-size 1MiB --retention 1d",
        "cost --rate 5000/d --batch-size 2KiB --retention 30d --fetch-every 1m",
        "cost --rate 200/s --batch-size 1KiB --partitions 6 --readers 2 --window 1s --no-keys",
        "cost --rate 25MiB/s --batch-size 200KiB --partitions 12 --kafka",
        "cost --rate 5/s --batch-size 2KiB --readers 0 --push-consumers 2 --transactions",
        "cost --rate 0 --partitions 100 --readers 0",
      ),
    )
    .action(async (flags: Flags, command: Command) => {
      const workload = workloadOf(flags);
      const bill = billOf(workload, usageOf(workload));
      const [total, alternatives, notes] = [totalOf(bill), alternativesTo(workload), notesOn(workload)];
      const layouts = layoutsFor(workload);
      const batches = batchesPerSecond(workload);
      const [count, mebibytes] = [batches, workload.bytesPerSecond / mebibyte].map((it) => Number(it.toPrecision(3)));
      const assumed = command.getOptionValueSource("batchSize") === "default" && batches > 0 ? [assumedSize] : [];
      await session.show({ workload, bill, total, layouts, alternatives, notes: [...assumed, ...notes] }, [
        ...assumed.flatMap((line) => [line, ""]),
        `A month of cairnlog (batches a second: ${count}, MiB/s: ${mebibytes}, partitions: ${workload.partitions})`,
        ...linesOf({ ...bill, Total: total }),
        "",
        "The same traffic in each layout, the cheapest first",
        ...linesOf(Object.fromEntries(layouts.map(({ layout, total }) => [layout, total])), 42),
        "",
        "The same traffic elsewhere",
        ...linesOf(alternatives),
        "",
        recommendation(layouts, alternatives),
        ...notes,
      ]);
    });
}
