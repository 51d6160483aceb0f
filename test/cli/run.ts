import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { Readable, Writable } from "node:stream";
import { fileURLToPath } from "node:url";
import { afterAll } from "vitest";
import { run } from "../../cli/program.ts";
import { useCluster } from "../client/cluster.ts";
import { removeFolder, scratchFolder } from "../support/scratch.ts";

type Options = { stdin?: string | Buffer | Readable; terminal?: boolean; env?: object; signal?: AbortSignal };

function sink(isTTY: boolean) {
  const chunks: Buffer[] = [];
  const write = (chunk, _, done) => {
    chunks.push(chunk);
    done();
  };
  return Object.assign(new Writable({ write }), { isTTY, bytes: () => Buffer.concat(chunks) });
}

/** The command line, in this process. A string is split at its spaces. */
export async function runCli(
  args: string | string[],
  { stdin = "", terminal = false, env = {}, signal }: Options = {},
) {
  const [stdout, stderr] = [sink(terminal), sink(terminal)];
  const input = stdin instanceof Readable ? stdin : Readable.from([Buffer.from(stdin)]);
  const catchInterrupt = () => signal ?? new AbortController().signal;
  const io = { stdin: Object.assign(input, { isTTY: terminal }), stdout, stderr, env, catchInterrupt };
  const code = await run(typeof args === "string" ? args.split(" ") : args, io);
  const out = String(stdout.bytes());
  return { code, out, err: String(stderr.bytes()), bytes: stdout.bytes(), json: () => JSON.parse(out) };
}

/** A cluster, a scratch folder, and the command line pointed at both. */
export function useCli(options?: Parameters<typeof useCluster>[0]) {
  const cluster = useCluster(options);
  const folder = scratchFolder();
  const state = join(folder, "state");
  afterAll(() => removeFolder(folder));
  const env = () => ({ CAIRNLOG_URL: cluster.front.url, CAIRNLOG_KEY: options?.adminKey, CAIRNLOG_STATE_DIR: state });
  let files = 0;
  return {
    cluster,
    state,
    env,
    cli: (args: string | string[], more: Options = {}) => runCli(args, { ...more, env: { ...env(), ...more.env } }),
    file(content: string | Buffer, name = `input-${files++}`) {
      writeFileSync(join(folder, name), content);
      return join(folder, name);
    },
    /** For what only a process of its own can show. */
    spawnCli(args: string[]) {
      const cwd = fileURLToPath(new URL("../..", import.meta.url));
      const child = spawn(process.execPath, ["--import", "tsx", "cli/main.ts", ...args], {
        cwd,
        env: { ...process.env, ...env() },
      });
      let err = "";
      child.stderr.on("data", (text) => {
        err += text;
      });
      return { child, ended: once(child, "close").then(([code]) => ({ code, err })) };
    },
  };
}
