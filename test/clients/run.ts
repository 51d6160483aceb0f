// npm run test:clients: unmodified Kafka clients and tools, against the local server.
import { spawnSync } from "node:child_process";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { flagsOrExit } from "../support/flags.ts";

const shortParts = ["libraries", "kcat", "franz-go", "groups", "elections", "access", "two-servers"];
const parts = [...shortParts, "tools", "faults", "streams", "connect", "mirror-maker"];

const usage = `Usage: npm run test:clients -- [--short | --only PART,...] [--grep TEXT]

  --short  the quick parts: ${shortParts.join(", ")}
  --only   some of: ${parts.join(", ")}
  --grep   only the tests whose titles match`;

const { chosen, grep } = flagsOrExit(() => {
  const text = { type: "string" } as const;
  const { short, only, grep } = parseArgs({ options: { short: { type: "boolean" }, only: text, grep: text } }).values;
  if (short && only) throw new Error("Give --short or --only, not both");
  const chosen = only?.split(",") ?? (short ? shortParts : parts);
  const unknown = chosen.find((part) => !parts.includes(part));
  if (unknown !== undefined) throw new Error(`There is no part ${JSON.stringify(unknown)}`);
  return { chosen, grep };
}, usage);

const vitest = join(dirname(createRequire(import.meta.url).resolve("vitest/package.json")), "vitest.mjs");
const files = chosen.map((part) => `test/clients/${part}.check.ts`);
const filter = grep ? ["--testNamePattern", grep] : [];
const args = [vitest, "run", "--config", "test/clients/vitest.config.ts", ...files, ...filter];
process.exitCode = spawnSync(process.execPath, args, { stdio: "inherit" }).status ?? 1;
