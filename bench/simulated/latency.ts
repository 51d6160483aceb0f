import { type Bar, barChart } from "../chart.ts";
import type { Part } from "../part.ts";
import { printTable, type Row, verdict } from "../report.ts";
import type { Layout } from "./deployment.ts";
import { type Load, layouts, overFloor, runLoad } from "./load.ts";

/** Roughly, from one request to the next. */
const cycleMs = { s3: 125, express: 45 };

async function measure(layout: Layout, requests: number, load: Pick<Load, "pauseMs" | "byTopic"> = {}) {
  const measureMs = requests * (cycleMs[layout.storage] + (load.pauseMs ?? 0));
  return overFloor(await runLoad(layout, { ...load, partitions: 1, producers: 1, warmUpMs: 10_000, measureMs }));
}

export const latency: Part = {
  name: "latency",
  about: "acks=all against the floor, simulated",
  async run() {
    const [steady, others, bars]: [Row[], Row[], Bar[]] = [[], [], []];
    for (const layout of layouts) {
      const { name, ratioMax } = layout;
      const { p50, p99 } = await measure(layout, 10_000);
      const floor = `${p50.floor.toFixed(0)} / ${p99.floor.toFixed(0)} ms`;
      const target = verdict(`${ratioMax}`, Math.max(p50.ratio, p99.ratio) <= ratioMax);
      steady.push({ Layout: name, "Floor, p50 / p99": floor, p50: p50.text, p99: p99.text, Target: target });
      bars.push({ label: `${name}: p50`, value: p50.ratio, target: ratioMax });
      bars.push({ label: `${name}: p99`, value: p99.ratio, target: ratioMax });

      const cases = { "One request in 5 s": { pauseMs: 5_000 }, "The topic's route": { byTopic: true } };
      for (const [about, load] of Object.entries(cases)) {
        const found = await measure(layout, 4_000, load);
        others.push({ Layout: name, Case: about, p50: found.p50.text, p99: found.p99.text });
      }
    }
    printTable("Produce latency, simulated (times the floor)", steady);
    printTable("Slower cases, simulated (times the floor)", others);
    barChart("latency", "acks=all latency over the floor (simulated)", bars, (ratio) => `${ratio.toFixed(2)}×`);
  },
};
