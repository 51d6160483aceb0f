import assert from "node:assert/strict";
import { CairnlogClient } from "../../client/index.ts";
import { range } from "../../test/http/api.ts";
import { printTable, quantile, verdict } from "../report.ts";
import { withCairnlog } from "./cairnlog.ts";
import { load, machine, timed } from "./machine.ts";

const recordCount = 1_000_000;
const recordsPerRequest = 10_000;
const trials = 3;

async function median(work: () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  while (times.length < trials) times.push(await timed(work));
  return quantile(times, 0.5);
}

export function search(): Promise<void> {
  return withCairnlog(new Uint8Array(), async (system) => {
    const log = new CairnlogClient({ url: system.api.target.url });
    await log.admin.createTopic({ name: "orders", config: { "cleanup.policy": "compact" } });
    for (let from = 0; from < recordCount; from += recordsPerRequest) {
      const records = range(recordsPerRequest, from).map((id) => ({
        key: `${id}`,
        value: { id, state: "paid", cents: id % 997 },
      }));
      await log.append("orders", 0, records);
    }
    await system.settle("orders");
    const finding = (key: string, isThere: boolean) => async () =>
      assert.equal((await log.get("orders", key))?.keyText(), isThere ? key : undefined);
    async function consume() {
      let read = 0;
      for await (const batch of log.consume({ topic: "orders", stopAtEnd: true, maxRecords: 10_000 }).batches())
        read += batch.length;
      assert.equal(read, recordCount);
    }
    const ms = {
      "the newest key": await median(finding(`${recordCount - 1}`, true)),
      "the oldest key": await median(finding("0", true)),
      "a key that is not there": await median(finding("none", false)),
      "reading the partition with the client": await median(consume),
      "reading it as binary batches": await median(() => system.read("orders")),
    };
    const rows = Object.entries(ms).map(([measure, took]) => ({ measure, "median, ms": took.toFixed(0) }));
    printTable(`A compacted partition of a million records (${machine()}, load ${load()})`, rows);
    console.log(
      verdict("No longer than reading it once", ms["the oldest key"] <= ms["reading the partition with the client"]),
    );
  });
}
