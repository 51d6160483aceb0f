// npm run test:templates: checks the template of every layout with CDK's own validation, cdk-nag and cfn-lint.
import { spawnSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { App, Stack, Validations } from "aws-cdk-lib";
import { AwsSolutionsChecks } from "cdk-nag";
import { buildFunctions } from "../../infra/bundle/build.ts";
import { functionsDirectory } from "../../infra/function-code.ts";
import { pythonTool } from "../support/python.ts";
import { env, layouts } from "./layouts.ts";

const cfnLint = join(pythonTool("cfn-lint", "1.64.0"), "cfn-lint");
const outdir = mkdtempSync(join(tmpdir(), "cairnlog-templates-"));
process.once("exit", () => rmSync(outdir, { recursive: true }));

await buildFunctions(functionsDirectory);

const app = new App({ outdir, context: { "@aws-cdk/core:validateAgainstDefaultRules": true } });
for (const [name, build] of Object.entries(layouts)) build(new Stack(app, name, { env }));
// Any finding that the construct has not acknowledged fails the synthesis.
Validations.of(app).addPlugins(new AwsSolutionsChecks(app));
const templates = app.synth().stacks.map((stack) => stack.templateFullPath);
if (process.exitCode) process.exit();
console.log(`cdk-nag: ${templates.length} templates pass`);

// W3005 is about a DependsOn that a reference already implies, and CDK writes those itself.
const lint = spawnSync(cfnLint, ["--regions", env.region, "--ignore-checks", "W3005", "--template", ...templates], {
  stdio: "inherit",
});
if (lint.status !== 0) process.exit(1);
console.log(`cfn-lint: ${templates.length} templates pass`);
