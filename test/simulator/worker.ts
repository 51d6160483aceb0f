// Runs a share of the seeds for run.ts, and reports on each.
import { simulate } from "./simulate.ts";
import { reportOf } from "./tally.ts";

// Every simulated failure is an Error, and capturing its stack costs more than the call. A replay keeps stacks.
Error.stackTraceLimit = 0;
process.on("disconnect", () => process.exit());

const [from = 0, to = 0, step = 1] = process.argv.slice(2).map(Number);
for (let seed = from; seed < to; seed += step) {
  const before = process.cpuUsage();
  const result = await simulate(seed);
  const { user, system } = process.cpuUsage(before);
  await new Promise((sent) => process.send?.(reportOf(result, (user + system) / 1_000), sent));
}
process.disconnect();
