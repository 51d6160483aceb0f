import type { Plugin } from "esbuild";
import { bundleConsole } from "./bundle.ts";

/** Replaces the loaders in console/assets with their results, so that a bundle needs neither esbuild nor sources. */
export function prebuiltConsole(): Plugin {
  return {
    name: "prebuilt-console",
    setup(build) {
      build.onLoad({ filter: /console[\\/]assets[\\/](local|deployed)\.ts$/ }, async ({ path }) => {
        const local = path.endsWith("local.ts");
        const assets = await bundleConsole(local ? "local" : "deployed");
        const name = local ? "loadLocalConsole" : "loadConsole";
        return { loader: "js", contents: `export const ${name} = async () => (${JSON.stringify(assets)});` };
      });
    },
  };
}
