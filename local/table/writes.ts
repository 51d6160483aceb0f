import type { Condition, Edit, Item, Key, Query, Value, Written } from "../../shared/ports/table.ts";
import { holds } from "./conditions.ts";
import { applyEdits, checkEdits } from "./edits.ts";
import { bytesOf, compareText, InvalidTableCall, storable } from "./values.ts";

const itemBytesMax = 400 * 1024;
const partitionKeyBytesMax = 2_048;
const sortKeyBytesMax = 1_024;

/** A stream record: `before` is absent for a new item, `after` for a deleted one. */
export type ItemChange = Readonly<{ key: Key; before: Item | undefined; after: Item | undefined }>;

/** An estimate is far cheaper than the exact size, and shows for nearly every item that it is within the limit. */
const textBytesAtMost = (text: string): number => text.length * 3;

function exceeds(value: Value, bytesMax: number): boolean {
  return bytesOf(value, textBytesAtMost) > bytesMax && bytesOf(value) > bytesMax;
}

function checkKeyPart(name: string, part: unknown, bytesMax: number): void {
  if (typeof part !== "string" || part === "") throw new InvalidTableCall(`${name} must be text, and not empty`);
  if (exceeds(part, bytesMax)) throw new InvalidTableCall(`${name} is longer than ${bytesMax} bytes`);
}

export function checkKey(key: Key): void {
  checkKeyPart("pk", key.pk, partitionKeyBytesMax);
  checkKeyPart("sk", key.sk, sortKeyBytesMax);
}

export function checkQuery({ pk, from, to, limit }: Query): void {
  checkKeyPart("pk", pk, partitionKeyBytesMax);
  if (from !== undefined) checkKeyPart("from", from, sortKeyBytesMax);
  if (to !== undefined) checkKeyPart("to", to, sortKeyBytesMax);
  if (from !== undefined && to !== undefined && compareText(from, to) > 0) {
    throw new InvalidTableCall("from is above to");
  }
  if (!Number.isInteger(limit) || limit < 1) throw new InvalidTableCall("limit must be a whole number, at least 1");
}

function checked(item: Item): Item {
  if (item.ipk !== undefined) checkKeyPart("ipk", item.ipk, partitionKeyBytesMax);
  if (item.isk !== undefined) checkKeyPart("isk", item.isk, sortKeyBytesMax);
  if (exceeds(item, itemBytesMax)) throw new InvalidTableCall(`the item is larger than ${itemBytesMax} bytes`);
  return item;
}

export function decidePut(before: Item | undefined, item: Item, condition?: Condition): Written {
  const after = checked(storable(item));
  return holds(condition, before) ? { applied: true, item: after } : { applied: false, item: before };
}

export function decideUpdate(before: Item | undefined, edits: readonly Edit[], condition?: Condition): Written {
  checkEdits(edits);
  if (before === undefined || !holds(condition, before)) return { applied: false, item: before };
  return { applied: true, item: checked(applyEdits(before, edits)) };
}
