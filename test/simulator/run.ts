// npm run simulate -- --seeds N [--from S] [--workers W] [--failures F], or --seed S to replay one with a trace.
import { fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { inspect, parseArgs } from "node:util";
import { build } from "esbuild";
import { flagsOrExit } from "../support/flags.ts";
import { type Report, Tally } from "./tally.ts";

const usage = `Usage: npm run simulate -- --seeds N [--from S] [--workers W] [--failures F]
       npm run simulate -- --seed S

  --seeds     how many seeds to run (1000)
  --from      the first of them (0)
  --workers   how many processes share them (1)
  --failures  stop after this many have failed (1)
  --seed      replay one seed and print its trace`;

const progressEveryMs = 10_000;

function readOptions() {
  const text = { type: "string" } as const;
  const { values } = parseArgs({ options: { seeds: text, from: text, workers: text, failures: text, seed: text } });
  const whole = (name: keyof typeof values, least: number) => {
    const given = values[name];
    if (given === undefined) return undefined;
    if (/^\d{1,9}$/.test(given) && Number(given) >= least) return Number(given);
    throw new Error(`--${name} must be a whole number from ${least} to 999999999, not "${given}"`);
  };
  return {
    seed: whole("seed", 0),
    seeds: whole("seeds", 1) ?? 1_000,
    from: whole("from", 0) ?? 0,
    workers: whole("workers", 1) ?? 1,
    failuresMax: whole("failures", 1) ?? 1,
  };
}

async function replay(seed: number): Promise<boolean> {
  const { simulate } = await import("./simulate.ts");
  const { failure } = await simulate(seed, { trace: console.log });
  console.log(failure ? `Seed ${seed} failed: ${inspect(failure)}` : `Seed ${seed} passed`);
  return !failure;
}

/** A bundle runs faster than modules loaded one by one, and edits made during a long run cannot reach it. */
async function bundleWorker(): Promise<string> {
  const cache = fileURLToPath(new URL("../../.cache", import.meta.url));
  await mkdir(cache, { recursive: true });
  const folder = mkdtempSync(join(cache, "simulator-"));
  process.on("exit", () => rmSync(folder, { recursive: true, force: true }));
  const outfile = join(folder, "worker.mjs");
  const entryPoints = [fileURLToPath(new URL("worker.ts", import.meta.url))];
  await build({ entryPoints, outfile, bundle: true, platform: "node", format: "esm", packages: "external" });
  return outfile;
}

async function runMany({ seeds, from, workers, failuresMax }: ReturnType<typeof readOptions>): Promise<boolean> {
  const script = await bundleWorker();
  const tally = new Tally();
  const children = Array.from({ length: workers }, (_, index) =>
    // Nearly everything a seed allocates dies with it, so a large nursery saves most of the collector's work.
    fork(script, [from + index, from + seeds, workers].map(String), {
      execArgv: ["--max-semi-space-size=64", "--max-old-space-size=512"],
    }),
  );
  const stop = () => {
    for (const child of children) child.kill();
  };
  process.on("SIGINT", stop).on("SIGTERM", stop);
  for (const [index, child] of children.entries()) {
    let running = from + index;
    child.on("exit", (code) => {
      // A seed that never ends uses up the heap, and so cannot report itself.
      if (code !== 0 && !child.killed)
        console.log(`Seed ${running} ended its process. The rest of its share are not run.`);
    });
    child.on("message", (report: Report) => {
      running = report.seed + workers;
      if (tally.failures >= failuresMax) return;
      tally.add(report);
      if (report.failure === undefined) return;
      console.log(`Seed ${report.seed} failed: ${report.failure}\n  Replay: npm run simulate -- --seed ${report.seed}`);
      if (tally.failures === failuresMax) stop();
    });
  }
  const progress = setInterval(() => console.log(tally.progress()), progressEveryMs);
  await Promise.all(children.map((child) => once(child, "close")));
  clearInterval(progress);
  console.log(tally.summary());
  if (tally.seeds < seeds) console.log(`Stopped early: ${seeds - tally.seeds} seeds were not run.`);
  return tally.seeds === seeds && tally.failures === 0;
}

const options = flagsOrExit(readOptions, usage);
process.exitCode = (await (options.seed === undefined ? runMany(options) : replay(options.seed))) ? 0 : 1;
