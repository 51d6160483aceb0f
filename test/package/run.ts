import { spawnSync } from "node:child_process";

// `--testNamePattern tarball` or `git` runs one way of installing.
const args = ["node_modules/vitest/vitest.mjs", "run", "--config", "test/package/vitest.config.ts"];
process.exitCode = spawnSync(process.execPath, [...args, ...process.argv.slice(2)], { stdio: "inherit" }).status ?? 1;
