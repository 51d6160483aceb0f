import { mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { isBuiltin } from "node:module";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { buildFunctions } from "../../infra/bundle/build.ts";

const directory = mkdtempSync(join(tmpdir(), "cairnlog-bundles-"));
afterAll(() => rmSync(directory, { recursive: true }));
const { outputs } = await buildFunctions(directory);

test.each([
  ["api", ["dynamodb", "lambda", "s3", "secrets-manager", "sqs"]],
  ["worker", ["dynamodb", "lambda", "s3"]],
  ["follower", ["dynamodb", "s3"]],
  ["controller", ["dynamodb", "lambda", "s3"]],
  ["push", ["dynamodb", "lambda", "s3"]],
  ["deploy", ["dynamodb", "lambda", "s3"]],
])("the %s function is small, whole, and holds only what it uses", (role, clients) => {
  const bundle = Object.values(outputs).find(({ entryPoint }) => entryPoint === `functions/${role}/lambda.ts`);
  const sources = Object.keys(bundle.inputs).filter((path) => bundle.inputs[path].bytesInOutput > 0);

  expect(bundle.bytes).toBeLessThan(2_000_000);
  expect(readdirSync(join(directory, role))).toEqual(["index.mjs", "zstd.wasm"]);
  expect(bundle.imports.map(({ path }) => path).filter((path) => !isBuiltin(path))).toEqual([]);
  expect(
    sources.filter((path) => /^(local|test|cli|infra)\/|node_modules\/(lmdb|@node-rs|esbuild)\//.test(path)),
  ).toEqual([]);
  expect(readFileSync(join(directory, role, "index.mjs"), "utf8")).not.toContain("/dev/brokers");

  const found = new Set(sources.flatMap((path) => /@aws-sdk\/client-([\w-]+)/.exec(path)?.[1] ?? []));
  expect([...found].sort()).toEqual(clients);
  expect(sources.some((path) => /node_modules\/(hono|zod)\//.test(path))).toBe(role === "api");
});
