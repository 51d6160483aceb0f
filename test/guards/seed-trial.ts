// Runs the random simulator from seed 0 until one fails.
import { parentPort, workerData } from "node:worker_threads";
import { simulate } from "../simulator/simulate.ts";

export type Caught = Readonly<{ seed: number; name: string; message: string }>;

async function firstFailure(seeds: number): Promise<Caught | null> {
  for (let seed = 0; seed < seeds; seed++) {
    const failure = (await simulate(seed)).failure as Error | undefined;
    if (failure) return { seed, name: failure.name, message: failure.message };
  }
  return null;
}

// Every simulated failure is an Error, and capturing its stack costs more than the call.
Error.stackTraceLimit = 0;
parentPort?.postMessage(await firstFailure(workerData));
