import type { Path, Value } from "../../shared/ports/table.ts";
import { StoreError } from "../../shared/store-error.ts";

export type ValueMap = Readonly<{ [name: string]: Value | undefined }>;
export type Step = string | number;

/** What DynamoDB answers with a ValidationException: the caller's mistake, which no retry fixes. */
export class InvalidTableCall extends StoreError {
  constructor(reason: string) {
    super("refused", `The table refused the call: ${reason}`);
  }
}

export const isList = (value: Value | undefined): value is readonly Value[] => Array.isArray(value);
export const isMap = (value: Value | undefined): value is ValueMap =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const stepsOf = (path: Path): readonly Step[] => (typeof path === "string" ? [path] : path);

export function childOf(parent: Value | undefined, step: Step): Value | undefined {
  if (typeof step === "number") return isList(parent) ? parent[step] : undefined;
  return isMap(parent) && Object.hasOwn(parent, step) ? parent[step] : undefined;
}

export function valueAt(root: Value | undefined, path: Path): Value | undefined {
  return typeof path === "string" ? childOf(root, path) : path.reduce(childOf, root);
}

/** Orders text by its UTF-8 bytes, which unlike UTF-16 puts surrogate pairs last. */
export function compareText(left: string, right: string): number {
  const length = Math.min(left.length, right.length);
  for (let at = 0; at < length; at++) {
    const a = left.charCodeAt(at);
    const b = right.charCodeAt(at);
    if (a !== b) return rankOf(a) - rankOf(b);
  }
  return left.length - right.length;
}

const rankOf = (unit: number): number => (unit >= 0xd800 && unit < 0xe000 ? unit + 0x10000 : unit);

/** The value as a table gives it back, without its undefined attributes. Parts that have none are shared. */
export function storable<T extends Value>(value: T): T {
  if (typeof value === "number" && !Number.isFinite(value)) throw new InvalidTableCall(`${value} is not a number`);
  if (value === undefined) throw new InvalidTableCall("a value is undefined");
  if (isList(value)) {
    const elements = Array.from(value, storable);
    return elements.every((element, at) => element === value[at]) ? value : (elements as Value as T);
  }
  if (!isMap(value)) return value;
  let stored: Record<string, Value | undefined> = value;
  for (const name in value) {
    if (name === "") throw new InvalidTableCall("an attribute's name is empty");
    const given = value[name];
    const kept = given === undefined ? undefined : storable(given);
    if (kept !== undefined && kept === given) continue;
    if (stored === value) stored = { ...value };
    if (kept === undefined) delete stored[name];
    else stored[name] = kept;
  }
  return stored as T;
}

export function sameValue(left: Value | undefined, right: Value | undefined): boolean {
  if (left === right) return true;
  if (isList(left) && isList(right)) {
    return left.length === right.length && left.every((element, at) => sameValue(element, right[at]));
  }
  if (!isMap(left) || !isMap(right)) return false;
  const names = Object.keys(left);
  return (
    names.length === Object.keys(right).length && names.every((name) => sameValue(left[name], childOf(right, name)))
  );
}

const exactTextBytes = (text: string): number => Buffer.byteLength(text);

/** The size that DynamoDB limits and bills, to within a few bytes a number. */
export function bytesOf(value: Value | undefined, textBytes = exactTextBytes): number {
  if (typeof value === "string") return textBytes(value);
  if (typeof value === "number") return Math.abs(value) < 100 ? 2 : Math.abs(value) < 1e6 ? 4 : 8;
  let bytes = 3;
  if (isList(value)) for (const element of value) bytes += 1 + bytesOf(element, textBytes);
  else if (isMap(value)) for (const name in value) bytes += 1 + textBytes(name) + bytesOf(value[name], textBytes);
  else bytes = 1;
  return bytes;
}
