import { billOf, totalOf } from "../../cli/cost/bill.ts";
import { secondsPerMonth } from "../../cli/cost/prices.ts";
import { noUsage, type Usage } from "../../cli/cost/usage.ts";
import { defaultWorkload } from "../../cli/cost/workload.ts";
import { joinGroup, pollGroup } from "../../engine/service/members.ts";
import { RecordList } from "../../functions/api/records/record-list.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Part } from "../part.ts";
import { printTable, quantile, type Row, verdict } from "../report.ts";
import { callIn, payloadOf, produceTo, transactTo } from "./clients.ts";
import { Deployment, type Layout } from "./deployment.ts";
import { batchBytes, layouts } from "./load.ts";

const requests = 2_000;

/** A member that owns the input's partition, and how far it has read. */
type Processor = { readonly aws: Deployment; readonly memberId: string; offset: number };

/** Gives the function's time. */
type Sender = (processor: Processor) => Promise<number>;

const plainProduce: Sender = ({ aws }) =>
  produceTo(aws, { topic: "out", partition: 0 }, payloadOf(batchBytes, aws.now));

/** As `log.process` sends it: a record for each partition, and the input's offset. */
const transaction =
  (partitions: number): Sender =>
  async (processor) => {
    const { aws, memberId } = processor;
    const moved = { topic: "in", partition: 0, leaderEpoch: 0, from: processor.offset, offset: ++processor.offset };
    const group = { name: "g", memberId, offsets: [moved] };
    const send = (ctx: Context) => transactTo(ctx, "out", [...Array(partitions).keys()], batchBytes, group);
    return (await aws.request(send, () => partitions * batchBytes)).tookMs;
  };

async function joinAndPoll(ctx: Context): Promise<string> {
  const joining = { topics: ["in"], sessionTimeoutMs: 3_600_000, reset: "earliest" } as const;
  const memberId = await joinGroup(callIn(ctx), { group: "g" }, joining);
  const openSink = () => new RecordList("json", { maxRecords: 1 });
  await pollGroup(
    callIn(ctx),
    { group: "g", memberId },
    { commit: [], positions: [], maxRecords: 1, waitMs: 0, openSink },
  );
  return memberId;
}

async function measure(layout: Layout, send: Sender) {
  const aws = new Deployment(layout);
  await aws.addTopic("in");
  await aws.addTopic("out", 3, { "compression.type": "uncompressed" });
  aws.startBackground();
  const processor = { aws, memberId: await aws.call(joinAndPoll), offset: 0 };
  await aws.run(send(processor));
  aws.meter.reset();
  const tookMs: number[] = [];
  while (tookMs.length < requests) tookMs.push(await aws.run(send(processor)));
  return { tookMs, usage: aws.meter.usage };
}

function dollarsPerMillion(usage: Usage): number {
  const scale = 1e6 / requests / secondsPerMonth;
  const perSecond = Object.fromEntries(Object.entries(usage).map(([kind, count]) => [kind, count * scale])) as Usage;
  const idle = { ...defaultWorkload, bytesPerSecond: 0 };
  return totalOf(billOf(idle, perSecond)) - totalOf(billOf(idle, noUsage));
}

export const transactions: Part = {
  name: "transactions",
  about: "a one-request transaction beside a plain produce: calls, cost and latency, simulated",
  async run() {
    const senders = {
      "Plain produce": plainProduce,
      "Transaction: 1 partition and an offset": transaction(1),
      "Transaction: 3 partitions and an offset": transaction(3),
    };
    for (const layout of layouts) {
      const rows: Row[] = [];
      const medians: number[] = [];
      for (const [name, send] of Object.entries(senders)) {
        const { tookMs, usage } = await measure(layout, send);
        const each = (count: number) => (count / requests).toFixed(1);
        medians.push(quantile(tookMs, 0.5));
        rows.push({
          Request: name,
          p50: `${quantile(tookMs, 0.5).toFixed(0)} ms`,
          p99: `${quantile(tookMs, 0.99).toFixed(0)} ms`,
          PUTs: each(usage.objectWrites),
          "Table calls": each(usage.tableCalls),
          "Write units": each(usage.tableWriteUnits),
          "A million": `$${dollarsPerMillion(usage).toFixed(0)}`,
        });
      }
      printTable(`${layout.name}: 1 KiB records, one request at a time, with background work, simulated`, rows);
      const ratio = Math.max(...medians) / Math.min(...medians);
      if (layout.storage === "s3")
        console.log(verdict(`Within twice a produce's median (${ratio.toFixed(2)})`, ratio <= 2));
    }
  },
};
