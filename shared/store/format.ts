import { LogError } from "../errors.ts";
import type { Item } from "../ports/table.ts";

/** Written into every item and manifest. A release reads every version up to its own. */
export const formatVersion = 1;

export function checkFormat(found: number, what: string): void {
  if (Number.isInteger(found) && found >= 1 && found <= formatVersion) return;
  throw new LogError("STORAGE_ERROR", `${what} is in format ${found}, and this release reads up to ${formatVersion}`);
}

/** An item as the shape that its writer gave it, which its format version vouches for. */
export function openItem<Shape>(item: Item): Shape {
  checkFormat(item.f, `item ${item.pk} ${item.sk}`);
  return item as Shape;
}
