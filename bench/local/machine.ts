import { cpus, loadavg } from "node:os";

/** Real time depends on what else the machine is doing, so every figure is printed beside this. */
export const load = (): string => (loadavg()[0] ?? 0).toFixed(1);

export const machine = (): string => `${cpus().length} cores of ${cpus()[0]?.model}, Node ${process.versions.node}`;

/** How many milliseconds `work` takes. */
export async function timed(work: () => Promise<unknown>): Promise<number> {
  const began = performance.now();
  await work();
  return performance.now() - began;
}
