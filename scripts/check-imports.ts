// Part of `npm run lint`: holds every import to the order of folders in docs/architecture.md.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { posix } from "node:path";

/** A folder imports only from the rows below its own. */
const rows = [
  ["cli"],
  ["infra", "local"],
  ["server"],
  ["functions"],
  ["gateway", "console"],
  ["client", "engine/service"],
  ["engine/controller", "engine/push", "engine/recovery"],
  ["engine/groups", "engine/admin"],
  ["engine/segments", "engine/transactions"],
  ["engine/records"],
  ["engine/leader", "engine/repair"],
  ["engine/isr"],
  ["engine/follower"],
  ["engine/replicas"],
  ["shared/lambda"],
  ["shared/store/objects", "shared/aws"],
  ["shared/store/table"],
  ["shared/store"],
  ["shared/ports"],
  ["shared/protocol"],
  ["shared/kafka", "shared/text"],
  ["shared"],
];

const folders = rows.flat().sort((a, b) => b.length - a.length);
const folderOf = (file: string) => folders.find((folder) => file.startsWith(`${folder}/`));
const rowOf = (folder: string) => rows.findIndex((row) => row.includes(folder));

function importsOf(file: string): string[] {
  const specifiers = readFileSync(file, "utf8").matchAll(/(?:from |import\(|^import )"(\.[^"]+)"/gm);
  return [...specifiers].map(([, specifier = ""]) => posix.join(posix.dirname(file), specifier));
}

/** The two sibling folders at which the paths part, if both go on into a folder. */
function siblingsOf(file: string, target: string): [string, string] | undefined {
  const [from, to] = [posix.dirname(file).split("/"), posix.dirname(target).split("/")];
  const depth = from.findIndex((name, index) => name !== to[index]) + 1;
  return depth > 0 && depth <= to.length ? [from.slice(0, depth).join("/"), to.slice(0, depth).join("/")] : undefined;
}

const files = folders
  .filter((folder) => existsSync(folder))
  .map((folder) => folder.split("/")[0] ?? folder)
  .filter((top, index, tops) => tops.indexOf(top) === index)
  .flatMap((top) => readdirSync(top, { recursive: true, encoding: "utf8" }).map((name) => `${top}/${name}`))
  .map((file) => file.replaceAll("\\", "/"))
  .filter((file) => /\.tsx?$/.test(file));

const problems = new Set<string>();
const edges = new Set<string>();
for (const file of files) {
  for (const target of importsOf(file)) {
    const [from, to] = [folderOf(file), folderOf(target)];
    const isAllowed = from === to || target === "package.json" || (from && to && rowOf(to) > rowOf(from));
    if (!from || !isAllowed) problems.add(`${file} may not import ${target}: see the order of folders in this script`);
    const siblings = siblingsOf(file, target);
    if (!siblings) continue;
    edges.add(siblings.join());
    if (edges.has(siblings.toReversed().join())) problems.add(`${siblings.sort().join(" and ")} import each other`);
  }
}
for (const problem of problems) console.error(problem);
process.exitCode = problems.size > 0 ? 1 : 0;
