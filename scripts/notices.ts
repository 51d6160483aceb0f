import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import type { Metafile } from "esbuild";

/** The console is bundled inside a plugin, so no metafile names its framework. */
const inConsole = ["node_modules/preact"];

/** For packages that ship no licence file. Of zstd-wasm only the compiled zstd library is used. */
const suppliedLicences: Readonly<Record<string, string>> = { "@bokuweb/zstd-wasm": "scripts/licences/zstd.txt" };

/** shared/kafka/wire/ is generated from Kafka's files, so Kafka's notice travels with it. */
const kafkaHeading = "Apache Kafka's message definitions and error codes, under Apache-2.0 (see LICENSE)";

/** The licence of every package that has code in a bundle. One whose licence cannot be found fails the build. */
export async function noticesFor(metafiles: readonly Metafile[]): Promise<string> {
  const bundled = metafiles.flatMap(({ inputs }) =>
    Object.keys(inputs).flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
  );
  const copied = Object.keys(suppliedLicences).map((name) => `node_modules/${name}`);
  const packagesByLicence = new Map<string, Set<string>>();
  for (const folder of new Set([...bundled, ...inConsole, ...copied].sort())) {
    const { name, version, license } = JSON.parse(await readFile(join(folder, "package.json"), "utf8"));
    // The one licence here that asks for no notice.
    if (license === "MIT-0") continue;
    const own = (await readdir(folder)).filter((file) => /^(licen[cs]e|notice)/i.test(file));
    const files = own.length > 0 ? own.map((file) => join(folder, file)) : [fallback(name, license)];
    const texts = await Promise.all(files.map((file) => readFile(file, "utf8")));
    const text = texts.join("\n").trim();
    packagesByLicence.set(text, (packagesByLicence.get(text) ?? new Set()).add(`${name} ${version}`));
  }
  const sections = [...packagesByLicence].map(([text, packages]) => `${[...packages].join("\n")}\n\n${text}\n`);
  sections.push(`${kafkaHeading}\n\n${await readFile("scripts/licences/kafka.txt", "utf8")}`);
  return ["This folder holds code from the packages below, under their own licences.\n", ...sections].join(
    `\n${"=".repeat(80)}\n`,
  );
}

function fallback(name: string, licence: unknown): string {
  const file = suppliedLicences[name] ?? (licence === "Apache-2.0" ? "LICENSE" : undefined);
  if (file) return file;
  throw new Error(`${name} is bundled but has no licence file; add its text to scripts/licences`);
}
