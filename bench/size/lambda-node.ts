import { execFile, execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { type BrokerLocation, type Settings, settingsVariable } from "../../shared/lambda/settings.ts";

const major = 24;
const childMsMax = 30 * 60_000;

/** This Node if it is Lambda's version, and otherwise conda-forge's build of that. */
function lambdaNode(): string {
  if (process.versions.node.startsWith(`${major}.`)) return process.execPath;
  const home = fileURLToPath(new URL(`../../.cache/node-${major}`, import.meta.url));
  if (existsSync(`${home}/bin/node`)) return `${home}/bin/node`;
  try {
    const create = ["create", "--yes", "--quiet", "--prefix", home, "--channel", "conda-forge", `nodejs=${major}`];
    execFileSync("micromamba", create, { stdio: "inherit" });
  } catch (cause) {
    throw new Error(`Run this on Node ${major}, as Lambda does, or install micromamba, which can fetch it.`, { cause });
  }
  return `${home}/bin/node`;
}

/** Runs a script that prints one line of JSON last. Its heap is sized for a function of `memoryMib`. */
export async function runAsFunction<T>(args: readonly string[], memoryMib: number, env: NodeJS.ProcessEnv = {}) {
  const heap = [
    `--max-old-space-size=${Math.round(memoryMib * 0.9)}`,
    `--max-semi-space-size=${Math.round(memoryMib * 0.05)}`,
  ];
  const { stdout } = await promisify(execFile)(lambdaNode(), [...heap, ...args], { env, timeout: childMsMax });
  return JSON.parse(stdout.trimEnd().split("\n").at(-1) ?? "") as T;
}

const region = "us-east-1";
const brokerAt = (id: number): BrokerLocation => {
  return { id, domain: `${id}`, remote: false, bucket: "bench", prefix: `${id}/`, region };
};

export const settings = {
  logName: "bench",
  tableName: "bench",
  tableArn: "bench",
  brokers: [1, 2, 3].map(brokerAt),
  controller: "controller",
  queueUrl: "queue",
} satisfies Settings;

/** What a bundle needs in order to load. Every service is at `endpoint`. */
export const functionEnvironment = (endpoint: string): NodeJS.ProcessEnv => ({
  [settingsVariable]: JSON.stringify(settings),
  AWS_LAMBDA_FUNCTION_NAME: "bench",
  AWS_ENDPOINT_URL: endpoint,
  AWS_REGION: region,
  AWS_ACCESS_KEY_ID: "test",
  AWS_SECRET_ACCESS_KEY: "testtest",
  AWS_EC2_METADATA_DISABLED: "true",
});
