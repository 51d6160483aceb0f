import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { printTable, quantile, verdict } from "../report.ts";
import { type Cairnlog, partitionOf, withCairnlog } from "./cairnlog.ts";
import { load, machine, timed } from "./machine.ts";
import { pace } from "./system.ts";

const trials = 5;
const pollMs = 20;
const rejoinMsMax = 60_000;
/** Each trial's outage is this much longer, so that it ends at another point between two sweeps. */
const outageStepMs = 1_300;

async function rejoin(system: Cairnlog, topic: string, broker: number): Promise<void> {
  const isInSync = async () => (await system.api.get(partitionOf(topic))).isr.includes(broker);
  assert(!(await isInSync()), "the failed leader has left the ISR");
  await system.setFault(broker, { mode: "none" });
  for (const began = performance.now(); !(await isInSync()); await sleep(pollMs)) {
    assert(performance.now() - began < rejoinMsMax, `broker ${broker} never rejoined`);
  }
}

const row = (measure: string, times: readonly number[], msMax: number) => ({
  measure,
  "median, ms": quantile(times, 0.5).toFixed(0),
  "longest, ms": Math.max(...times).toFixed(0),
  target: verdict(`under ${msMax} ms`, Math.max(...times) < msMax),
  load: load(),
});

export function failover(): Promise<void> {
  return withCairnlog(new Uint8Array(pace.recordBytes), async (system) => {
    const stalls: number[] = [];
    const rejoins: number[] = [];
    for (let trial = 0; trial < trials; trial++) {
      const topic = await system.createTopic();
      const { stallMs, broker } = await system.stall(topic, "crash");
      stalls.push(stallMs);
      await sleep(trial * outageStepMs);
      rejoins.push(await timed(() => rejoin(system, topic, broker)));
      await system.deleteTopic(topic);
    }
    printTable(`The leader's store goes down and comes back, ${trials} times (${machine()})`, [
      row("the produce that elects a new leader", stalls, 1_000),
      row("from the store's return until it is in the ISR", rejoins, 5_000),
    ]);
  });
}
