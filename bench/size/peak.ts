import { existsSync, readFileSync } from "node:fs";

/** This process's greatest resident size so far. Linux carries `maxRSS` over from the parent, so its own count is read. */
export function peakMib(): number {
  const status = existsSync("/proc/self/status") ? readFileSync("/proc/self/status", "utf8") : "";
  return Math.round(Number(/VmHWM:\s*(\d+)/.exec(status)?.[1] ?? process.resourceUsage().maxRSS) / 1024);
}
