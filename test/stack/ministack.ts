import { spawn } from "node:child_process";
import { mkdirSync, openSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { freePort, listens } from "../support/ports.ts";
import { pythonTool } from "../support/python.ts";
import { isolatedEnvironment } from "./environment.ts";

export const ministackVersion = "1.5.33";
const startMsMax = 120_000;

/** Starts MiniStack on loopback. `strict` enforces IAM, and so needs TLS, without which buckets and queues refuse calls. */
export async function startMinistack(scratch: string, strict: boolean) {
  const python = join(pythonTool("ministack", ministackVersion), "python");
  const port = await freePort();
  const endpoint = `${strict ? "https" : "http"}://127.0.0.1:${port}`;
  const logFile = join(scratch, "ministack.log");
  const log = openSync(logFile, "w");
  const certificate = join(scratch, "ministack-tls", "server.crt");
  const child = spawn(python, ["-m", "ministack"], {
    env: {
      ...isolatedEnvironment(process.env, endpoint, scratch),
      PATH: [yieldingNode(scratch), process.env.PATH].join(delimiter),
      NODE_EXTRA_CA_CERTS: strict ? certificate : undefined,
      BIND_HOST: "127.0.0.1",
      MINISTACK_HOST: "127.0.0.1",
      GATEWAY_PORT: String(port),
      SFTP_ENABLED: "0",
      IOT_MTLS_ENABLED: "0",
      ...(strict && { AUTH: "true", USE_SSL: "1", LAMBDA_WARM_TTL_SECONDS: "60" }),
    },
    stdio: ["ignore", log, log],
    // A group of its own, which the functions it starts are in too.
    detached: true,
  });
  const stop = () => {
    try {
      process.kill(-(child.pid as number), "SIGKILL");
    } catch {
      // It has already gone.
    }
  };
  process.once("exit", stop);

  const deadline = Date.now() + startMsMax;
  while (!(await listens(port))) {
    if (child.exitCode !== null || Date.now() > deadline) throw new Error(`MiniStack did not start; see ${logFile}`);
    await sleep(200);
  }
  child.unref();
  return { endpoint, certificate, pid: child.pid, stop };
}

/** A folder whose `node` runs at low priority. Otherwise a burst of cold starts starves the emulator that they all call. */
function yieldingNode(scratch: string): string {
  const folder = join(scratch, "bin");
  mkdirSync(folder);
  writeFileSync(join(folder, "node"), `#!/bin/sh\nexec nice -n 10 "${process.execPath}" "$@"\n`, { mode: 0o755 });
  return folder;
}
