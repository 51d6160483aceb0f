import type { Part } from "../part.ts";
import { printTable, type Row, verdict } from "../report.ts";
import { layouts, overFloor, runLoad } from "./load.ts";

type Run = Awaited<ReturnType<typeof runLoad>>;

const producers = 32;
const perSecondMin = 220;
const partitions = 100;
/** With 32, the thousands of simulated functions and their caches take gigabytes. */
const producersWhenScaling = 8;
const timesOneMin = 90;

/** The batches a second at which each limit is reached, from what one batch was seen to take. */
function ceilingsOf({ aws, tookMs }: Run): Record<string, number> {
  const { usage, calls } = aws.meter;
  const batches = tookMs.length;
  const waitedFor = usage.requests + (calls["lambda.invoke"] ?? 0);
  return {
    "Lambda: 10,000 synchronous calls a second": (10_000 * batches) / waitedFor,
    "Lambda: 1,000 functions at once": (1_000 * batches) / (aws.busyMs / 1000),
    "HTTP API: 10,000 requests a second": (10_000 * batches) / usage.requests,
    "DynamoDB: 40,000 write units a second": (40_000 * batches) / usage.tableWriteUnits,
    "DynamoDB: a new table's 4,000, until it has scaled": (4_000 * batches) / usage.tableWriteUnits,
  };
}

export const throughput: Part = {
  name: "throughput",
  about: "one partition, and the quotas' ceilings, simulated",
  async run() {
    const rows: Row[] = [];
    const ceilings = new Map<string, Row>();
    for (const layout of layouts) {
      // Longer than a sweep's period, so that it takes in every kind of background work.
      const run = await runLoad(layout, { partitions: 1, producers, warmUpMs: 5_000, measureMs: 70_000 });
      const { p50, p99 } = overFloor(run);
      rows.push({
        Layout: layout.name,
        "Batches a second": run.perSecond.toFixed(0),
        p50: p50.text,
        p99: p99.text,
        "Write units a batch": (run.aws.meter.usage.tableWriteUnits / run.tookMs.length).toFixed(1),
        Target: verdict(`${perSecondMin}`, run.perSecond >= perSecondMin),
      });
      for (const [limit, ceiling] of Object.entries(ceilingsOf(run)))
        ceilings.set(limit, { Limit: limit, ...ceilings.get(limit), [layout.name]: Math.round(ceiling / 100) * 100 });
    }
    printTable(`One partition, ${producers} producers, simulated`, rows);
    printTable("Batches a second at each default limit, from those runs", [...ceilings.values()]);
  },
};

export const scaling: Part = {
  name: "scaling",
  about: "a hundred partitions against one, with no account quotas, simulated",
  async run() {
    const [layout] = layouts;
    // The warm-up outlasts the longest stall, so as many are under way as in a long run.
    const load = { producers: producersWhenScaling, warmUpMs: 3_500 };
    const one = await runLoad(layout, { ...load, partitions: 1, measureMs: 60_000 });
    const many = await runLoad(layout, { ...load, partitions, measureMs: 1_500 });
    const timesOne = many.perSecond / one.perSecond;
    printTable(`Batches a second, ${load.producers} producers a partition, simulated`, [
      {
        Layout: layout.name,
        "One partition": one.perSecond.toFixed(1),
        [`${partitions} partitions`]: many.perSecond.toFixed(0),
        Ratio: timesOne.toFixed(1),
        Target: verdict(`${timesOneMin}`, timesOne >= timesOneMin),
      },
    ]);
  },
};
