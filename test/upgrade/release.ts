import { execFileSync } from "node:child_process";
import { copyFileSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll } from "vitest";
import { removeFolder, scratchFolder } from "../support/scratch.ts";

/** Release 0.1.0, the last that knows only format 1. */
const commit = "50a6de2de0f50a98f50b36d2ee53db43d029db46";
const root = fileURLToPath(new URL("../..", import.meta.url));
const checksum = "shared/kafka/crc32c.ts";
const archiveBytesMax = 64 * 2 ** 20;

/** That release's source, from this clone's history, in a scratch folder. It runs on today's packages. */
export function useRelease() {
  const folder = scratchFolder();
  afterAll(() => removeFolder(folder));
  const archive = execFileSync("git", ["archive", commit], { cwd: root, maxBuffer: archiveBytesMax });
  execFileSync("tar", ["-x", "-C", folder], { input: archive });
  symlinkSync(join(root, "node_modules"), join(folder, "node_modules"));
  // Its two checksum packages are no longer installed. Today's gives the same sums.
  copyFileSync(join(root, checksum), join(folder, checksum));
  const server = join(folder, "local/server.ts");
  const native = /^.*(@node-rs\/crc32|useNativeCrc32c).*$/gm;
  writeFileSync(server, readFileSync(server, "utf8").replace(native, ""));
  return {
    folder,
    /** The exports of all these files. */
    load: async (...paths: string[]) =>
      Object.assign({}, ...(await Promise.all(paths.map((path) => import(join(folder, path)))))),
  };
}
