// npm runs this before packing, and before installing from git or a folder. Plain JavaScript, as it may have to install.
import { spawnSync } from "node:child_process";
import { realpathSync } from "node:fs";
import { relative } from "node:path";

const { npm_command: command = "", INIT_CWD: calledFrom = "." } = process.env;
const below = relative(realpathSync("."), realpathSync(calledFrom));

// It also runs for `npm install` and `npx cairnlog` within a clone, where nothing needs the build.
const withinClone = command === "exec" ? !below.startsWith("..") : ["ci", "install"].includes(command) && below === "";

if (!withinClone) {
  await import("./install-missing.mjs");
  const build = spawnSync(process.execPath, ["--import", "tsx", "scripts/build.ts"], { stdio: ["ignore", 2, 2] });
  process.exitCode = build.status ?? 1;
}
