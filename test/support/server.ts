import { spawn } from "node:child_process";
import { once } from "node:events";
import { fileURLToPath } from "node:url";
import type { ServerOptions } from "../../local/options.ts";
import { removeFolder, scratchFolder } from "./scratch.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));
const outputCharactersMax = 100_000;

/** The server in this process, on a free port. `close` also removes its data, unless `options.data` named the folder. */
export async function startTestServer(options: ServerOptions = {}) {
  const { startServer } = await import("../../local/server.ts");
  const data = options.data ?? scratchFolder();
  const tidy = () => {
    if (options.data === undefined) removeFolder(data);
  };
  const server = await startServer({ port: 0, logLevel: "error", ...options, data }).catch((error) => {
    tidy();
    throw error;
  });
  return { ...server, data, close: () => server.close().finally(tidy) };
}

/** What `npm start -- ARGS` runs, as a child process. `ready` gives its URL, or rejects with its output. */
export function spawnServer(args: readonly string[], env: NodeJS.ProcessEnv = {}) {
  const child = spawn(process.execPath, ["--import", "tsx", "local/main.ts", ...args], {
    cwd: root,
    env: { ...process.env, CAIRNLOG_ADMIN_KEY: "", AWS_EC2_METADATA_DISABLED: "true", ...env },
    stdio: ["ignore", "pipe", "pipe"],
  });
  const killChild = () => child.kill("SIGKILL");
  process.once("exit", killChild);
  const output = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"] as const) {
    child[name].setEncoding("utf8").on("data", (text) => {
      output[name] = (output[name] + text).slice(-outputCharactersMax);
    });
  }
  const exited = once(child, "close").then(([code]) => {
    process.off("exit", killChild);
    return { code: code as number | null, ...output };
  });
  const ready = new Promise<string>((resolve, reject) => {
    child.stdout.on("data", () => {
      const url = /(http:\/\/\S+:\d+)\s/.exec(output.stdout)?.[1];
      if (url) resolve(url);
    });
    exited.then(({ code, stderr }) => reject(new Error(`The server exited with ${code}: ${stderr}`)));
  });
  ready.catch(() => {});
  return { child, output, ready, exited };
}

export type ChildServerOptions = { args?: readonly string[]; env?: NodeJS.ProcessEnv };

/** The server as a child process, on a free port and a folder of its own. A restart changes `url`. */
export async function startChildServer({ args = [], env }: ChildServerOptions = {}) {
  const data = scratchFolder();
  const launch = (more: readonly string[] = []) => spawnServer(["--port", "0", "--data", data, ...args, ...more], env);
  let running = launch();
  let earlierLog = "";
  const server = {
    url: "",
    data,
    pid: () => running.child.pid ?? 0,
    /** Standard error so far, across restarts. */
    log: () => earlierLog + running.output.stderr,
    /** `kill -9`, unless another signal is given. */
    kill(signal: NodeJS.Signals = "SIGKILL") {
      running.child.kill(signal);
      return running.exited;
    },
    /** `kill -9` if it still runs, then a start on the same folder without waiting for it to die. */
    async restart(more: readonly string[] = []) {
      running.child.kill("SIGKILL");
      earlierLog = server.log();
      running = launch(more);
      server.url = await running.ready;
    },
    async close() {
      await server.kill();
      removeFolder(data);
    },
  };
  server.url = await running.ready.catch(async (error) => {
    await server.close();
    throw error;
  });
  return server;
}
