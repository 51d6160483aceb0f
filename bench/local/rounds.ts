import assert from "node:assert/strict";
import { range } from "../../test/http/api.ts";
import { printTable, quantile, verdict } from "../report.ts";
import { type Cairnlog, partitionOf, withCairnlog } from "./cairnlog.ts";
import { load, machine, timed } from "./machine.ts";
import { pace } from "./system.ts";

const delayMs = 100;
const warmUpProducesEach = 40;
const producesEach = 20;
const sealedBatches = 50;
/** The fetch starts after these, in the middle of a segment, so it needs the index too. */
const skippedBatches = 5;
const recordsPerBatch = 50;
const coldFetches = 5;

async function slowed<T>(system: Cairnlog, work: () => Promise<T>): Promise<T> {
  for (const broker of [1, 2, 3]) await system.setFault(broker, { mode: "slow", delayMs });
  const result = await work();
  for (const broker of [1, 2, 3]) await system.setFault(broker, { mode: "none" });
  return result;
}

async function produceTimes(system: Cairnlog, producers: number, each: number): Promise<number[]> {
  const topic = await system.createTopic();
  const times: number[] = [];
  const loop = async () => {
    for (let sent = 0; sent < each; sent++) times.push(await timed(() => system.send(topic)));
  };
  await Promise.all(range(producers).map(loop));
  await system.deleteTopic(topic);
  return times;
}

/** The first fetch of a topic of its own, so no earlier fetch has warmed a cache for it. */
async function sealedFetchTime(system: Cairnlog): Promise<number> {
  const topic = await system.createTopic();
  const [offset, end] = [skippedBatches * recordsPerBatch, (skippedBatches + sealedBatches) * recordsPerBatch];
  for (let sent = 0; sent < end; ) sent = await system.send(topic, recordsPerBatch);
  await system.settle(topic);
  const { segments } = await system.api.get(`${partitionOf(topic)}/segments`);
  assert.equal(segments.at(-1).endOffset, end, "every batch is sealed");
  const ms = await slowed(system, () =>
    timed(async () => assert.equal(await system.fetchOnce(topic, offset), end - offset)),
  );
  await system.deleteTopic(topic);
  return ms;
}

function row(measure: string, times: readonly number[], roundsMax: number) {
  const median = quantile(times, 0.5);
  // A call cannot be shorter than the rounds it waits for, so this bounds them from above.
  const rounds = Math.floor(median / delayMs);
  return {
    measure,
    "median, ms": median.toFixed(0),
    "longest, ms": Math.max(...times).toFixed(0),
    rounds,
    target: verdict(`at most ${roundsMax}`, rounds <= roundsMax),
    load: load(),
  };
}

export function rounds(): Promise<void> {
  return withCairnlog(new Uint8Array(recordsPerBatch * pace.recordBytes), async (system) => {
    await produceTimes(system, 16, warmUpProducesEach);
    const produces = (producers: number) => slowed(system, () => produceTimes(system, producers, producesEach));
    const rows = [
      row("produce, 1 producer", await produces(1), 1),
      row("produce, 16 producers", await produces(16), 1),
    ];
    const fetches: number[] = [];
    while (fetches.length < coldFetches) fetches.push(await sealedFetchTime(system));
    rows.push(row(`fetch of ${sealedBatches} sealed batches`, fetches, 3));
    printTable(`Every broker's store slowed by ${delayMs} ms (${machine()})`, rows);
  });
}
