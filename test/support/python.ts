import { execFileSync } from "node:child_process";
import { existsSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

/** Installs one version of a PyPI package in a virtual environment under `.cache/`, and gives its folder of programs. */
export function pythonTool(name: string, version: string): string {
  const home = fileURLToPath(new URL(`../../.cache/${name}-${version}`, import.meta.url));
  const programs = join(home, process.platform === "win32" ? "Scripts" : "bin");
  const finished = join(home, "installed");
  if (existsSync(finished)) return programs;

  console.error(`Installing ${name} ${version}...`);
  rmSync(home, { recursive: true, force: true });
  execFileSync(process.env.PYTHON ?? "python3", ["-m", "venv", home], { stdio: "inherit" });
  const install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", `${name}==${version}`];
  execFileSync(join(programs, "python"), install, { stdio: "inherit" });
  writeFileSync(finished, "");
  return programs;
}
