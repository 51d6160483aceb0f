// npm runs this before packing, and before installing from git or a folder. Plain JavaScript, as it may have to install.
import { spawnSync } from "node:child_process";
import { realpathSync } from "node:fs";

const { npm_command: command = "", INIT_CWD: calledFrom = "." } = process.env;

// It also runs after installing a clone's own dependencies, and nothing in a clone needs the build.
if (!["ci", "install"].includes(command) || realpathSync(calledFrom) !== realpathSync(".")) {
  await import("./install-missing.mjs");
  const build = spawnSync(process.execPath, ["--import", "tsx", "scripts/build.ts"], { stdio: ["ignore", 2, 2] });
  process.exitCode = build.status ?? 1;
}
