import { execFile } from "node:child_process";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";

export const projectRoot = fileURLToPath(new URL("../..", import.meta.url));
export const cdkProgram = join(dirname(createRequire(import.meta.url).resolve("aws-cdk/package.json")), "bin", "cdk");

/** Rejects with what the command printed, on one line, since the CLI wraps its messages to the terminal's width. */
export async function cdk(...args: string[]): Promise<void> {
  const options = { cwd: projectRoot, maxBuffer: 16 * 1024 * 1024 };
  await promisify(execFile)(process.execPath, [cdkProgram, ...args, "--no-notices"], options).catch((error) => {
    throw new Error(error.message.replace(/\s+/g, " "));
  });
}
