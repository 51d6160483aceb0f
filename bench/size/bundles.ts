import { createServer } from "node:http";
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import { buildFunctions, functionBundling } from "../../infra/bundle/build.ts";
import { roles } from "../../infra/roles.ts";
import { serveOnLoopback } from "../../test/adapters/emulators.ts";
import { removeFolder, scratchFolder } from "../../test/support/scratch.ts";
import type { Part } from "../part.ts";
import { printTable, quantile, verdict } from "../report.ts";
import { functionEnvironment, runAsFunction } from "./lambda-node.ts";

const rounds = 9;
const bytesMax = 2_000_000;
const ratioMax = 2;

const clientClasses: Readonly<Record<string, string>> = {
  dynamodb: "DynamoDBClient",
  lambda: "LambdaClient",
  s3: "S3Client",
  "secrets-manager": "SecretsManagerClient",
  sqs: "SQSClient",
};

const loadScript = `const before = process.cpuUsage();
await import(process.argv[1]);
const { user, system } = process.cpuUsage(before);
console.log((user + system) / 1000);`;

/** Makes one of each client and nothing else: not even their commands are in it. */
async function buildClientsOnly(folder: string, clients: readonly string[]): Promise<string> {
  const lines = clients.map((client) => {
    const name = clientClasses[client];
    return `import { ${name} } from "@aws-sdk/client-${client}"; export const my${name} = new ${name}({});`;
  });
  const outfile = join(folder, `${clients.join("+")}.mjs`);
  const stdin = { contents: lines.join("\n"), resolveDir: fileURLToPath(new URL(".", import.meta.url)) };
  await build({ ...functionBundling, stdin, outfile });
  return outfile;
}

async function compare(folder: string, env: NodeJS.ProcessEnv): Promise<void> {
  const outputs = Object.values((await buildFunctions(folder)).outputs);
  const built = [];
  for (const role of Object.keys(roles)) {
    const { bytes = 0, inputs = {} } =
      outputs.find(({ entryPoint }) => entryPoint === `functions/${role}/lambda.ts`) ?? {};
    const used = Object.keys(inputs).filter((path) => inputs[path]?.bytesInOutput);
    const clients = Object.keys(clientClasses).filter((name) => used.some((path) => path.includes(`/client-${name}/`)));
    built.push({ role, bytes, ours: join(folder, role, "index.mjs"), bare: await buildClientsOnly(folder, clients) });
  }

  // Taking turns spreads whatever else the machine is doing over all of them.
  const loadsMs = new Map(built.flatMap(({ ours, bare }) => [ours, bare]).map((path) => [path, [] as number[]]));
  for (let round = 0; round < rounds; round++) {
    for (const [path, samples] of loadsMs) {
      const args = ["--input-type=module", "--eval", loadScript, pathToFileURL(path).href];
      samples.push(await runAsFunction<number>(args, 1_024, env));
    }
  }
  const rows = built.map(({ role, bytes, ...paths }) => {
    const [ours = 0, bare = 0] = [paths.ours, paths.bare].map((path) => quantile(loadsMs.get(path) ?? [], 0.5));
    return {
      Function: role,
      Size: `${Math.round(bytes / 1000)} KB`,
      Load: `${ours.toFixed(0)} ms`,
      "Its SDK clients alone": `${bare.toFixed(0)} ms`,
      Ratio: (ours / bare).toFixed(2),
      Target: verdict(`2 MB, ${ratioMax}`, bytes < bytesMax && ours / bare <= ratioMax),
    };
  });
  printTable(`Bundles, and the median CPU time of ${rounds} loads`, rows);
}

export const bundles: Part = {
  name: "bundles",
  about: "each function's size and load time, on Lambda's Node",
  async run() {
    const folder = scratchFolder();
    const nowhere = await serveOnLoopback(createServer((_request, response) => response.writeHead(500).end()));
    try {
      await compare(folder, functionEnvironment(nowhere.url));
    } finally {
      await nowhere.close();
      removeFolder(folder);
    }
  },
};
