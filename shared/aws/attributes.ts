import type { Item, Value } from "../ports/table.ts";
import { StoreError } from "../store-error.ts";

/** DynamoDB's JSON for the types that cairnlog writes. */
export type Attribute =
  | { S: string }
  | { N: string }
  | { BOOL: boolean }
  | { NULL: true }
  | { L: Attribute[] }
  | { M: Record<string, Attribute> };

/** An attribute as the SDK or a stream event gives it. */
type Found = Readonly<{ S?: string; N?: string; BOOL?: boolean; NULL?: boolean; L?: Found[]; M?: Image }>;
export type Image = Readonly<Record<string, Found>>;

type Values = Readonly<{ [name: string]: Value | undefined }>;

export function attributeOf(value: Value): Attribute {
  if (typeof value === "string") return { S: value };
  if (typeof value === "number") return { N: String(value) };
  if (typeof value === "boolean") return { BOOL: value };
  if (value === null) return { NULL: true };
  return Array.isArray(value) ? { L: value.map(attributeOf) } : { M: imageOf(value as Values) };
}

export function imageOf(values: Values): Record<string, Attribute> {
  return Object.fromEntries(
    Object.entries(values).flatMap(([name, value]) => (value === undefined ? [] : [[name, attributeOf(value)]])),
  );
}

function storedValue(found: Found): Value {
  if (found.S !== undefined) return found.S;
  if (found.N !== undefined) return Number(found.N);
  if (found.BOOL !== undefined) return found.BOOL;
  if (found.L !== undefined) return found.L.map(storedValue);
  if (found.M !== undefined) return storedValues(found.M);
  if (found.NULL) return null;
  throw new StoreError("unknown", `An item holds a type that cairnlog never writes: ${Object.keys(found)}`);
}

function storedValues(image: Image): Values {
  return Object.fromEntries(Object.entries(image).map(([name, found]) => [name, storedValue(found)]));
}

export const itemOf = (image: Image): Item => storedValues(image) as Item;
