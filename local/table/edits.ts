import type { Edit, Item, Value } from "../../shared/ports/table.ts";
import { childOf, InvalidTableCall, isList, isMap, type Step, stepsOf, storable } from "./values.ts";

const nameOf = (edit: Edit): string => JSON.stringify(edit.path);

/** What DynamoDB checks before it looks at the item. */
export function checkEdits(edits: readonly Edit[]): void {
  const paths = edits.map((edit) => stepsOf(edit.path));
  paths.forEach((path, at) => {
    if (path[0] === "pk" || path[0] === "sk") throw new InvalidTableCall(`${path[0]} is part of the key`);
    if (path.includes("")) throw new InvalidTableCall("an attribute's name is empty");
    for (let earlier = 0; earlier < at; earlier++) {
      const other = paths[earlier] ?? [];
      if (path.every((step, depth) => depth >= other.length || step === other[depth])) {
        throw new InvalidTableCall(`the paths ${JSON.stringify(other)} and ${JSON.stringify(path)} overlap`);
      }
    }
  });
}

/** Undefined removes the value. */
function editedValue(found: Value | undefined, edit: Edit): Value | undefined {
  switch (edit.edit) {
    case "set":
      return storable(edit.value);
    case "remove":
      return undefined;
    case "add":
      if (found !== undefined && typeof found !== "number") throw new InvalidTableCall(`${nameOf(edit)} is no number`);
      return storable((found ?? 0) + edit.amount);
    case "append":
      if (found !== undefined && !isList(found)) throw new InvalidTableCall(`${nameOf(edit)} is no list`);
      return [...(found ?? []), ...storable(edit.values)];
    case "dropFirst":
      if (!isList(found)) throw new InvalidTableCall(`${nameOf(edit)} is no list`);
      return found.slice(edit.count);
  }
}

/** Copies only the maps and lists along the path. */
function editedAt(parent: Value | undefined, steps: readonly Step[], depth: number, edit: Edit): Value | undefined {
  const step = steps[depth];
  if (step === undefined) return editedValue(parent, edit);
  if (typeof step === "number" && isList(parent)) {
    const element = editedAt(parent[step], steps, depth + 1, edit);
    return element === undefined ? parent.toSpliced(step, 1) : parent.toSpliced(step, 1, element);
  }
  if (typeof step === "string" && isMap(parent)) {
    const value = editedAt(childOf(parent, step), steps, depth + 1, edit);
    if (value !== undefined) return { ...parent, [step]: value };
    const { [step]: _removed, ...rest } = parent;
    return rest;
  }
  throw new InvalidTableCall(`the parent of ${nameOf(edit)} does not exist`);
}

const removedIndex = (edit: Edit): number => {
  const last = stepsOf(edit.path).at(-1);
  return edit.edit === "remove" && typeof last === "number" ? last : -1;
};

/** Every path refers to the item as it was, so list elements are removed last, deepest and highest first. */
export function applyEdits(item: Item, edits: readonly Edit[]): Item {
  let edited: Value | undefined = item;
  const removals: Edit[] = [];
  for (const edit of edits) {
    if (removedIndex(edit) >= 0) removals.push(edit);
    else if (edit.edit !== "dropFirst" || edit.count > 0) edited = editedAt(edited, stepsOf(edit.path), 0, edit);
  }
  removals.sort((a, b) => b.path.length - a.path.length || removedIndex(b) - removedIndex(a));
  for (const edit of removals) edited = editedAt(edited, stepsOf(edit.path), 0, edit);
  return edited as Item;
}
