// Lets `npm start` and `npm test` work on a fresh clone. Plain JavaScript, since nothing is installed yet.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";

const root = new URL("..", import.meta.url);
const readJson = (path) => JSON.parse(readFileSync(new URL(path, root), "utf8"));
const { dependencies, devDependencies } = readJson("package.json");
const locked = readJson("package-lock.json").packages;

function isInstalled(name) {
  const manifest = `node_modules/${name}/package.json`;
  return existsSync(new URL(manifest, root)) && readJson(manifest).version === locked[`node_modules/${name}`]?.version;
}

if (!Object.keys({ ...dependencies, ...devDependencies }).every(isInstalled)) {
  console.error("Installing dependencies...");
  // The npm that called this passes its own flags down, such as those of `install --global` or `pack --dry-run`.
  const install = spawnSync("npm ci --include=dev --ignore-scripts --no-global --no-dry-run --prefix .", {
    cwd: root,
    shell: true,
    stdio: ["ignore", 2, 2],
  });
  process.exitCode = install.status ?? 1;
}
