import { readFileSync } from "node:fs";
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

const statusOf = (pid: number, file: string) => readFileSync(`/proc/${pid}/${file}`, "utf8");
export const residentMiB = (pid: number) => Number(/VmRSS:\s*(\d+)/.exec(statusOf(pid, "status"))?.[1]) / 1_024;

/** User and system time. Linux counts it in hundredths of a second. */
export function cpuMs(pid: number): number {
  const fields = statusOf(pid, "stat").split(") ")[1]?.split(" ") ?? [];
  return 10 * (Number(fields[11]) + Number(fields[12]));
}
