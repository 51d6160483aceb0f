import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { isolatedEnvironment } from "../stack/environment.ts";
import { freePort } from "../support/ports.ts";

export const localstackVersion = "4.14.0";
const packages = [
  `localstack-core[base-runtime]==${localstackVersion}`,
  "cbor2<5.9",
  "pyOpenSSL<26",
  "service_identity",
];
const startMsMax = 180_000;

/** LocalStack needs a newer Python than Debian's, so it gets one from conda-forge, under `.cache/`. */
function install(): string {
  const home = fileURLToPath(new URL(`../../.cache/localstack-${localstackVersion}`, import.meta.url));
  const [python, finished] = [join(home, "bin", "python"), join(home, "installed")];
  if (existsSync(finished)) return python;
  console.error(`Installing LocalStack ${localstackVersion}...`);
  rmSync(home, { recursive: true, force: true });
  const run = (command: string, args: string[]) => execFileSync(command, args, { stdio: "inherit" });
  run("micromamba", ["create", "--yes", "--quiet", "--prefix", home, "--channel", "conda-forge", "python=3.13", "pip"]);
  run(python, [
    "-m",
    "pip",
    "install",
    "--quiet",
    "--disable-pip-version-check",
    "--root-user-action=ignore",
    ...packages,
  ]);
  writeFileSync(finished, "");
  return python;
}

/** Its S3 and SQS, on loopback. Its DynamoDB and Lambda need downloads or Docker, so they stay off. */
export async function startLocalStack(scratch: string) {
  const python = install();
  const address = `127.0.0.1:${await freePort()}`;
  const child = spawn(python, ["-m", "localstack.runtime.main"], {
    cwd: scratch,
    env: {
      ...isolatedEnvironment(process.env, `http://${address}`, scratch),
      FILESYSTEM_ROOT: join(scratch, "root"),
      SERVICES: "s3,sqs",
      GATEWAY_LISTEN: address,
      LOCALSTACK_HOST: address,
      DNS_ADDRESS: "0",
      DISABLE_EVENTS: "1",
      SKIP_SSL_CERT_DOWNLOAD: "1",
      SQS_ENDPOINT_STRATEGY: "off",
      SQS_DISABLE_CLOUDWATCH_METRICS: "1",
      LS_LOG: "warning",
      PYTHONUNBUFFERED: "1",
    },
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(child, "exit");
  const kill = () => child.kill("SIGKILL");
  process.once("exit", kill);
  const timer = setTimeout(kill, startMsMax);
  await new Promise((resolve, reject) => {
    createInterface(child.stdout).on("line", (line) => line.startsWith("Ready.") && resolve(undefined));
    exited.then(() => reject(new Error("LocalStack did not start")));
  }).finally(() => clearTimeout(timer));
  return {
    url: `http://${address}`,
    async close() {
      kill();
      await exited;
    },
  };
}
