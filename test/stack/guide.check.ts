import { execFile } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { uniqueName } from "../http/api.ts";
import { projectRoot } from "./cdk.ts";
import { endpoint } from "./emulator.ts";

const page = readFileSync(join(projectRoot, "docs/localstack.md"), "utf8");
const blocks = (language: string) =>
  [...page.matchAll(RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, "gs"))].map(([, code]) => code);

test("the LocalStack guide's commands and its test run as written, on this emulator's port", async () => {
  // In the project, so that it finds vitest.
  const folder = mkdtempSync(join(projectRoot, "test/stack/guide-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  writeFileSync(join(folder, "guide.test.ts"), blocks("ts")[0].replace('"cairnlog"', '"../../../client/index.ts"'));
  writeFileSync(join(folder, "vitest.config.ts"), "export default {};");
  const stackName = uniqueName("Cairnlog");
  const commands = blocks("sh")
    .join("")
    .replaceAll("http://127.0.0.1:4566", endpoint)
    .replaceAll("--stack Cairnlog", `--stack ${stackName}`)
    .replace("cdk deploy", `cdk deploy -c stackName=${stackName}`);
  const script = `${commands}npx vitest run --root ${folder}`;
  const { stdout } = await promisify(execFile)("bash", ["-e", "-c", script], { cwd: projectRoot });
  expect(stdout).toMatch(/^ok +a transaction/m);
  expect(stdout).toMatch(/Tests +1 passed/);
});
