import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { promisify } from "node:util";
import { vi } from "vitest";

/** A user's shell: nothing from the npm that runs this suite, and no cluster or AWS account of the caller's. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(npm_|INIT_CWD|NODE_(ENV|PATH)|VITEST|CAIRNLOG_|AWS_|GIT_)/.test(name),
    ),
  ),
  AWS_EC2_METADATA_DISABLED: "true",
  npm_config_audit: "false",
  npm_config_fund: "false",
};

/** Gives standard output, or rejects with both streams. */
export async function exec(cwd: string, command: string, args: readonly string[], more: object = {}) {
  const running = promisify(execFile)(command, args, { cwd, env: { ...env, ...more }, maxBuffer: 2 ** 26 });
  const { stdout } = await running.catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

export const binIn = (folder: string) => join(folder, "node_modules", ".bin", "cairnlog");

export async function serve(folder: string, args: readonly string[]) {
  const child = spawn(binIn(folder), ["serve", "--port", "0", ...args], { cwd: folder, env });
  const closed = once(child, "close");
  let output = "";
  for (const stream of [child.stdout, child.stderr]) {
    stream.on("data", (text) => {
      output += text;
    });
  }
  const stop = () => {
    child.kill();
    return closed;
  };
  const ready = () => /http:\/\/\S+:\d+(?=\s)/.exec(output)?.[0];
  await vi.waitUntil(() => ready() || child.exitCode !== null, { timeout: 120_000 }).catch(stop);
  if (!ready()) throw new Error(`The server did not start: ${output}`);
  return { url: ready(), bootstrapServers: /Kafka clients at (\S+)/.exec(output)?.[1], output: () => output, stop };
}
