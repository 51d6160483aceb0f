import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import type { ConsoleAssets } from "../assets.ts";

/** Only the local edition holds the fault buttons. */
export type Edition = "local" | "deployed";

export async function bundleConsole(edition: Edition): Promise<ConsoleAssets> {
  const { outputFiles } = await build({
    absWorkingDir: fileURLToPath(new URL("..", import.meta.url)),
    entryPoints: [`src/${edition}.tsx`],
    outdir: "dist",
    write: false,
    bundle: true,
    minify: true,
    format: "esm",
    target: "es2022",
    logLevel: "silent",
  });
  function output(extension: string): string {
    const file = outputFiles.find(({ path }) => path.endsWith(extension));
    if (!file) throw new Error(`Bundling the console made no ${extension} file.`);
    return file.text;
  }
  return { script: output(".js"), style: output(".css") };
}
