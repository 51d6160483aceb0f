import { exec } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { startChildServer } from "./support/server.ts";

const root = fileURLToPath(new URL("..", import.meta.url));
const read = (page) => readFileSync(join(root, page), "utf8");

/** Commands that take a suite to themselves, and where each is run. */
const runElsewhere = {
  "npm start": "test/local/process.test.ts",
  "npm test": ".ci/run",
  "echo hello | kcat -b 127.0.0.1:9092 -P -t greetings": "test/clients/kcat.check.ts",
  "kcat -b 127.0.0.1:9092 -C -t greetings -e": "test/clients/kcat.check.ts",
  "npx cdk bootstrap": "test/stack/run.ts",
  "npx cdk deploy": "test/stack/run.ts",
  "npx cairnlog doctor --stack Cairnlog": "test/stack/doctor.check.ts",
  "npm install git+file:///path/to/cairnlog": "test/package/run.ts",
  "npm install /path/to/cairnlog/cairnlog-0.1.0.tgz": "test/package/run.ts",
};

test("the README's commands work, and print what its comments say", async () => {
  const server = await startChildServer();
  onTestFinished(() => server.close());
  const lines = [...read("README.md").matchAll(/```sh\n(.*?)\n```/gs)].flatMap(([, block]) => block.split("\n"));
  expect(lines).toEqual(expect.arrayContaining(Object.keys(runElsewhere)));

  const env = { ...process.env, CAIRNLOG_URL: server.url, CAIRNLOG_STATE_DIR: join(server.data, "cli") };
  let output = "";
  for (const line of lines.filter((each) => !Object.hasOwn(runElsewhere, each))) {
    if (line.startsWith("# ")) {
      expect(output).toContain(line.slice(2).replaceAll("…", ""));
      continue;
    }
    const command = line.replace("http://127.0.0.1:8080", server.url).replace(/^curl/, "curl --fail-with-body");
    expect(command).toMatch(/^curl .* http:\/\/127\.0\.0\.1:|npx cairnlog /);
    // This flag would send the command to AWS.
    expect(command).not.toContain("--stack");
    output = (await promisify(exec)(command, { cwd: root, env })).stdout;
  }
});
