import { copyFile } from "node:fs/promises";
import { resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { type BuildOptions, build, type Metafile } from "esbuild";
import { prebuiltConsole } from "../../console/build/plugin.ts";
import { zstdWasmName, zstdWasmPath } from "../../shared/kafka/compression/libzstd.ts";
import { roles } from "../roles.ts";

export const functionBundling: BuildOptions = {
  bundle: true,
  minify: true,
  platform: "node",
  target: "node20",
  format: "esm",
  // The SDK's ES modules shake down to the commands in use; its CommonJS build does not.
  mainFields: ["module", "main"],
  // CommonJS dependencies call `require` for Node's own modules.
  banner: {
    js: 'import { createRequire as __createRequire } from "node:module"; const require = __createRequire(import.meta.url);',
  },
};

const entries = {
  ...Object.fromEntries(Object.keys(roles).map((role) => [role, `functions/${role}/lambda.ts`])),
  gateway: "server/fargate.ts",
};

/** Writes `<directory>/<role>/index.mjs` for every role and the gateway, and says what went into each. */
export async function buildFunctions(directory: string): Promise<Metafile> {
  const { metafile } = await build({
    ...functionBundling,
    absWorkingDir: fileURLToPath(new URL("../..", import.meta.url)),
    entryPoints: Object.entries(entries).map(([role, entry]) => ({ in: entry, out: `${role}/index` })),
    outdir: resolve(directory),
    outExtension: { ".js": ".mjs" },
    plugins: [prebuiltConsole()],
    metafile: true,
    logLevel: "warning",
  });
  for (const role of Object.keys(entries)) await copyFile(zstdWasmPath(), resolve(directory, role, zstdWasmName));
  return metafile;
}
