// npm run bench [-- PART...]

import { parts as localParts } from "./local/index.ts";
import type { Part } from "./part.ts";
import { cost, events, idle, kafkaCost } from "./simulated/cost.ts";
import { gateway } from "./simulated/gateway.ts";
import { groupCommit } from "./simulated/group-commit.ts";
import { growth } from "./simulated/growth.ts";
import { latency } from "./simulated/latency.ts";
import { scaling, throughput } from "./simulated/throughput.ts";
import { transactions } from "./simulated/transactions.ts";
import { bundles } from "./size/bundles.ts";
import { compaction, memory } from "./size/memory.ts";

const parts: readonly Part[] = [
  latency,
  throughput,
  scaling,
  groupCommit,
  gateway,
  transactions,
  cost,
  events,
  kafkaCost,
  idle,
  growth,
  bundles,
  memory,
  compaction,
  ...localParts,
];

const asked = process.argv.slice(2).map((name) => name.toLowerCase());
const unknown = asked.filter((name) => !parts.some((part) => part.name === name));
if (unknown.length > 0) {
  const wantsHelp = unknown.includes("--help") || unknown.includes("-h");
  if (!wantsHelp) console.error(`There is no part named ${unknown.join(" or ")}.`);
  console.error("Usage: npm run bench [-- PART...]");
  for (const { name, about } of parts) console.error(`  ${name.padEnd(12)} ${about}`);
  process.exit(wantsHelp ? 0 : 2);
}

for (const part of parts.filter(({ name }) => asked.length === 0 || asked.includes(name))) {
  console.log(`\n## ${part.name}: ${part.about}`);
  await part.run();
}
