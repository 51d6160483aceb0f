// Runs examples/invoices against a log, with the client's source in place of the built package.
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { buildSync } from "esbuild";

const root = fileURLToPath(new URL("../..", import.meta.url));

export const exampleHandler = join(root, "examples/invoices/handler");
export const exactlyOnce = "1200 invoices for 1200 orders.\n";

export function invoiceExample(outdir: string, target: () => { url: string; key?: string }) {
  buildSync({
    entryPoints: ["order", "process", "count"].map((name) => join(root, `examples/invoices/${name}.mjs`)),
    alias: { cairnlog: join(root, "client/index.ts") },
    outExtension: { ".js": ".mjs" },
    outdir,
    bundle: true,
    format: "esm",
    platform: "node",
  });
  const program = (name: string) => [join(outdir, `${name}.mjs`)];
  const options = () => ({ env: { ...process.env, CAIRNLOG_URL: target().url, CAIRNLOG_KEY: target().key } });
  return {
    run: async (name: string) => (await promisify(execFile)(process.execPath, program(name), options())).stdout,

    /** Kills the processor `delayMs` after it has made its second batch's invoices. */
    async processUntilKilled(delayMs: number) {
      const child = spawn(process.execPath, program("process"), { ...options(), stdio: ["ignore", "pipe", "inherit"] });
      const exited = once(child, "exit");
      let batches = 0;
      for await (const _line of createInterface(child.stdout)) if (++batches === 2) break;
      await sleep(delayMs);
      child.kill("SIGKILL");
      return (await exited)[1];
    },
  };
}
