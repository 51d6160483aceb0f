import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { RoleName } from "../roles.ts";

const beside = (path: string) => fileURLToPath(new URL(path, import.meta.url));

let directory: string | undefined;

/** The folder with a role's bundle: prebuilt in the package, and built once a process when run from source. */
export function bundleOf(role: RoleName): string {
  directory ??= import.meta.url.endsWith(".ts") ? buildFromSource() : beside("functions");
  return join(directory, role);
}

/** In a child process, since synthesis is synchronous and esbuild's plugins are not. */
function buildFromSource(): string {
  const scratch = mkdtempSync(join(tmpdir(), "cairnlog-functions-"));
  process.once("exit", () => rmSync(scratch, { recursive: true, force: true }));
  execFileSync(process.execPath, ["--import", "tsx", beside("main.ts"), scratch], {
    cwd: beside("."),
    stdio: ["ignore", "ignore", "inherit"],
  });
  return scratch;
}
