import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { StoreError } from "../../shared/store-error.ts";
import { unlessMissing } from "./folders.ts";

/** A long topic name with its id passes the limit of file systems, so such a name is split over two levels. */
const nameLengthMax = 255;
const splitAt = 200;
const continued = "%";

export function pathOf(root: string, key: string): string {
  const names = key.split("/").flatMap((name) => {
    if (/^\.{0,2}$|[\\\0]/.test(name)) throw new StoreError("refused", `${JSON.stringify(key)} cannot name a file`);
    return name.length > nameLengthMax ? [name.slice(0, splitAt) + continued, name.slice(splitAt)] : name;
  });
  return join(root, ...names);
}

export function folderOf(root: string, prefix: string): string {
  if (prefix === "") return root;
  if (!prefix.endsWith("/")) throw new RangeError(`The prefix ${prefix} does not end in a slash`);
  return pathOf(root, prefix.slice(0, -1));
}

/** What a folder holds, sorted, as parts of keys: a folder's name ends in a slash. */
export async function namesIn(folder: string): Promise<string[]> {
  const names: string[] = [];
  for (const entry of (await readdir(folder, { withFileTypes: true }).catch(unlessMissing)) ?? []) {
    const { name } = entry;
    if (!entry.isDirectory()) names.push(name);
    else if (name.length !== splitAt + 1 || !name.endsWith(continued)) names.push(`${name}/`);
    else for (const rest of await namesIn(join(folder, name))) names.push(name.slice(0, splitAt) + rest);
  }
  return names.sort();
}
