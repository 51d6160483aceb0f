import { once } from "node:events";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { Worker } from "node:worker_threads";
import { build, type Plugin } from "esbuild";
import type { Patch } from "./guards.ts";

const root = fileURLToPath(new URL("../..", import.meta.url));
/** Only there to end a mutant that never stops. */
const trialMsMax = 30 * 60_000;

export function applyPatch(source: string, { file, after, find, put }: Patch): string {
  const anchor = after ?? find;
  const occurrences = source.split(anchor).length - 1;
  const start = source.indexOf(find, source.indexOf(anchor));
  if (occurrences !== 1) throw new Error(`${file} has ${JSON.stringify(anchor)} ${occurrences} times, not once`);
  if (start < 0) throw new Error(`${file} has no ${JSON.stringify(find)} after ${JSON.stringify(after)}`);
  return source.slice(0, start) + put + source.slice(start + find.length);
}

/** Bundles of the code, each with some patches. The checkout is never written to, and each file is read only once. */
export class Mutants {
  readonly #sources = new Map<string, string>();
  readonly #folder: string;

  constructor() {
    // Inside the checkout, so that a bundle finds the packages.
    mkdirSync(join(root, ".cache"), { recursive: true });
    this.#folder = mkdtempSync(join(root, ".cache", "guards-"));
    process.on("exit", () => rmSync(this.#folder, { recursive: true, force: true }));
  }

  /** The patched files, by path. Throws if a patch no longer fits. */
  patched(patches: readonly Patch[]): Map<string, string> {
    const files = new Map<string, string>();
    for (const patch of patches) {
      const path = join(root, patch.file);
      files.set(path, applyPatch(files.get(path) ?? this.#read(path), patch));
    }
    return files;
  }

  /** Runs one of the trials on the patched code, in a thread of its own, and gives its report. */
  async run<Report>(trial: "story" | "seed", patches: readonly Patch[], workerData: unknown): Promise<Report> {
    const stories = trial === "story" ? readdirSync(join(root, "test/stories")) : [];
    const modules = [
      ...stories.filter((name) => name.endsWith(".test.ts")).map((name) => `stories/${name}`),
      `guards/${trial}-trial.ts`,
    ];
    const outfile = join(this.#folder, "mutant.mjs");
    await build({
      stdin: { contents: modules.map((path) => `import "./test/${path}";`).join("\n"), resolveDir: root },
      outfile,
      bundle: true,
      platform: "node",
      format: "esm",
      packages: "external",
      logLevel: "error",
      plugins: [this.#plugin(this.patched(patches))],
    });
    const worker = new Worker(outfile, { workerData, execArgv: [] });
    try {
      const [report] = await once(worker, "message", { signal: AbortSignal.timeout(trialMsMax) });
      return report;
    } finally {
      await worker.terminate();
    }
  }

  #plugin(patched: ReadonlyMap<string, string>): Plugin {
    return {
      name: "mutant",
      setup: (bundler) => {
        bundler.onResolve({ filter: /^vitest$/ }, () => ({ path: join(root, "test/guards/collector.ts") }));
        bundler.onLoad({ filter: /\.ts$/ }, ({ path }) => ({
          contents: patched.get(path) ?? this.#read(path),
          loader: "ts",
        }));
      },
    };
  }

  #read(path: string): string {
    const source = this.#sources.get(path) ?? readFileSync(path, "utf8");
    this.#sources.set(path, source);
    return source;
  }
}
