// npm run test:stack -- [--only PART,...] [--grep NAME] [--endpoint URL] [--front functionUrl]
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createRequire } from "node:module";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { parseArgs } from "node:util";
import { cdkProgram, projectRoot } from "./cdk.ts";
import { account, isolatedEnvironment, loopbackOrigin, region } from "./environment.ts";
import { ministackVersion, startMinistack } from "./ministack.ts";

const parts = [
  "load",
  "function-url",
  "guide",
  "http",
  "operations",
  "consumers",
  "transactions",
  "gateway",
  "doctor",
  "console",
  "brokers",
];
/** The emulator is one Python process, which cannot also do TLS and IAM for many producers at once. The guide has no TLS. */
const plainParts = ["load", "function-url", "guide"];

/** How many timeouts one part may retry. Where 32 producers race, one stall of the emulator can time out them all. */
const retriesMax = { strict: 10, racing: 64 };

function readFlags() {
  const text = { type: "string" } as const;
  const { values } = parseArgs({ options: { only: text, grep: text, endpoint: text, front: text } });
  const chosen = values.only?.split(",") ?? parts;
  const unknown = chosen.find((part) => !parts.includes(part));
  if (unknown !== undefined) throw new Error(`--only takes ${parts.join(", ")}, not ${JSON.stringify(unknown)}`);
  const { front = "httpApi", grep } = values;
  if (front !== "httpApi" && front !== "functionUrl") throw new Error("--front takes httpApi or functionUrl");
  return { chosen, front, grep, endpoint: values.endpoint === undefined ? undefined : loopbackOrigin(values.endpoint) };
}

async function runNode(args: string[], env: NodeJS.ProcessEnv, cwd = projectRoot): Promise<void> {
  const child = spawn(process.execPath, args, { cwd, env, stdio: "inherit" });
  process.once("exit", () => child.kill());
  const [status] = await once(child, "exit");
  if (status !== 0) throw new Error("The stack tests failed");
}

async function main(): Promise<void> {
  const flags = readFlags();
  for (const strict of [false, true]) {
    const chosen = flags.chosen.filter((part) => plainParts.includes(part) !== strict);
    if (chosen.length > 0) await runParts({ ...flags, chosen }, strict);
  }
}

async function runParts(flags: ReturnType<typeof readFlags>, strict: boolean): Promise<void> {
  // Outside the project, whose package.json would make modules of the emulator's scripts.
  const scratch = mkdtempSync(join(tmpdir(), "cairnlog-stack-"));
  const emulator = flags.endpoint ? undefined : await startMinistack(scratch, strict);
  const endpoint = flags.endpoint ?? (emulator?.endpoint as string);
  console.log(
    emulator ? `MiniStack ${ministackVersion} is at ${endpoint}, and logs to ${scratch}` : `Using ${endpoint}`,
  );
  const env = {
    ...isolatedEnvironment(process.env, endpoint, scratch),
    ...(emulator && strict && { NODE_EXTRA_CA_CERTS: emulator.certificate, STACK_ENFORCES_IAM: "true" }),
    STACK_EMULATOR_PID: String(emulator?.pid),
    STACK_FRONT: flags.front,
    STACK_RETRIES_MAX: String(strict ? retriesMax.strict : retriesMax.racing),
  };

  // Away from cdk.json, since bootstrapping has no need of the app.
  await runNode([cdkProgram, "bootstrap", `aws://${account}/${region}`, "--no-notices"], env, scratch);
  const vitest = join(dirname(createRequire(import.meta.url).resolve("vitest/package.json")), "vitest.mjs");
  const files = flags.chosen.map((part) => `test/stack/${part}.check.ts`);
  const filter = flags.grep ? ["--testNamePattern", flags.grep] : [];
  await runNode([vitest, "run", "--config", "test/stack/vitest.config.ts", ...files, ...filter], env);
  emulator?.stop();
  rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
}

// Exiting stops the emulator.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.once(signal, () => process.exit(1));
await main().catch((error) => {
  console.error(error.message);
  process.exit(1);
});
