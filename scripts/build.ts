// Makes dist/, which is all that the package runs. npm calls this as `prepack` for a tarball, and as `preprepare` in its
// clone of a git URL. Not as `prepare`, which npm also runs for each `npx cairnlog` in a clone.
import { copyFile, rm, writeFile } from "node:fs/promises";
import { fileURLToPath } from "node:url";
import { type BuildOptions, build, type Plugin } from "esbuild";
import { prebuiltConsole } from "../console/build/plugin.ts";
import { buildFunctions } from "../infra/bundle/build.ts";
import manifest from "../package.json" with { type: "json" };
import { zstdWasmName, zstdWasmPath } from "../shared/kafka/compression/libzstd.ts";
import { buildDeclarations } from "./declarations.ts";
import { noticesFor } from "./notices.ts";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));

const bundle = async (options: BuildOptions) => {
  const { metafile } = await build({
    absWorkingDir: process.cwd(),
    bundle: true,
    target: "node20",
    external: Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }),
    logLevel: "warning",
    ...options,
    metafile: true,
  });
  return metafile;
};

/** `cairnlog/testing` hands out the client that `cairnlog` exports, so that `instanceof` holds for it and its errors. */
const publishedClient: Plugin = {
  name: "published-client",
  setup: ({ onResolve }) =>
    onResolve({ filter: /\/client\/index\.ts$/ }, () => ({ path: "../index.js", external: true })),
};

await rm("dist", { recursive: true, force: true });

const [, ...metafiles] = await Promise.all([
  buildDeclarations(["client/index.ts", "infra/index.ts", "local/testing.ts"], "dist/types"),
  buildFunctions("dist/functions"),
  // On the neutral platform, an import of one of Node's modules fails the build.
  bundle({ entryPoints: ["client/index.ts"], outfile: "dist/index.js", platform: "neutral", format: "esm" }),
  bundle({ entryPoints: ["client/index.ts"], outfile: "dist/index.cjs", platform: "node", format: "cjs" }),
  // CommonJS, like the CDK itself, so that both kinds of app can load it.
  bundle({
    entryPoints: ["infra/index.ts"],
    outfile: "dist/cdk.cjs",
    platform: "node",
    format: "cjs",
    define: { "import.meta.url": "importMetaUrl" },
    banner: { js: '"use strict"; const importMetaUrl = require("node:url").pathToFileURL(__filename).href;' },
  }),
  // Split, so that the server and the AWS SDK load only for the commands that use them.
  bundle({
    entryPoints: { main: "cli/main.ts", testing: "local/testing.ts" },
    outdir: "dist/cli",
    platform: "node",
    format: "esm",
    splitting: true,
    mainFields: ["module", "main"],
    plugins: [prebuiltConsole(), publishedClient],
    banner: {
      js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
    },
  }),
]);

await copyFile(zstdWasmPath(), `dist/cli/${zstdWasmName}`);
await writeFile("dist/THIRD-PARTY-NOTICES.txt", await noticesFor(metafiles));
