import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";

const relativeImport = /(["'])(\.\.?\/[^"']+)\.ts\1/g;

/** Writes the declarations of `entries` and of what those refer to, and no others. */
export async function buildDeclarations(entries: readonly string[], directory: string): Promise<void> {
  const emitted = await mkdtemp(join(tmpdir(), "cairnlog-types-"));
  try {
    const args = ["node_modules/typescript/bin/tsc", "-p", "scripts/tsconfig.types.json", "--outDir", emitted];
    const [code] = await once(spawn(process.execPath, args, { stdio: "inherit" }), "close");
    if (code !== 0) throw new Error(`tsc exited with ${code}`);
    const reached = new Set(entries.map((entry) => join(entry)));
    for (const source of reached) {
      const name = source.replace(/\.ts$/, ".d.ts");
      const text = (await readFile(join(emitted, name), "utf8")).replace(relativeImport, (_, mark, path) => {
        reached.add(join(dirname(source), `${path}.ts`));
        return `${mark}${path}.js${mark}`;
      });
      await mkdir(dirname(join(directory, name)), { recursive: true });
      await writeFile(join(directory, name), text);
    }
    // There are only named exports, so types that CommonJS may import serve ES modules too.
    await writeFile(join(directory, "package.json"), '{ "type": "commonjs" }\n');
  } finally {
    await rm(emitted, { recursive: true, force: true });
  }
}
