import { callback, check, described, isDate, isObject, text as string } from "./checks.ts";

/** Turns a JSON number's source text into a value. */
export type NumberParser = (digits: string) => unknown;

const stringOrNumber = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const longDigits = /\d{16}/;

/** A `bigint` for a whole number that a `number` would round. */
function numberOrBigint(digits: string): number | bigint {
  const number = Number(digits);
  return Number.isSafeInteger(number) || /[.eE]/.test(digits) ? number : BigInt(digits);
}

/** `JSON.parse`, but for what it does to numbers. */
export function parseJson(text: string, parseNumber?: NumberParser): unknown {
  if (parseNumber) check("parseNumber", parseNumber, callback);
  const plain: unknown = JSON.parse(check("text", text, string));
  if (!parseNumber && !longDigits.test(text)) return plain;
  // Node 20 does not show a reviver the source text, so each number is swapped for its index in a list of them.
  const sources: string[] = [];
  const indexed = text.replace(stringOrNumber, (token) => (token[0] === '"' ? token : `${sources.push(token) - 1}`));
  const parse = parseNumber ?? numberOrBigint;
  return JSON.parse(indexed, (_, value: unknown) => (typeof value === "number" ? parse(sources[value] ?? "") : value));
}

/** `JSON.stringify`, but a `bigint` keeps its digits, and what JSON cannot hold is refused rather than lost. */
export function stringifyJson(value: unknown): string {
  let mark: string | undefined;
  const text: string | undefined = JSON.stringify(
    value,
    function (this: Record<string, unknown>, name, member: unknown) {
      // `member` is what toJSON gave, which for an invalid Date is null.
      const given = member === null && isDate(this[name]) ? this[name] : member;
      const lost = given === undefined && !Array.isArray(this) ? undefined : lostInJson(given);
      if (lost) throw new TypeError(`JSON cannot hold ${lost}${name === "" ? "" : ` (at ${JSON.stringify(name)})`}`);
      if (typeof member !== "bigint") return member;
      mark ??= crypto.randomUUID();
      return `${mark}${member}`;
    },
  );
  if (text === undefined) throw new TypeError("JSON cannot hold undefined");
  return mark ? text.replace(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1") : text;
}

/** Names a value that `JSON.stringify` would drop, or write as null or `{}`. */
function lostInJson(value: unknown): string | undefined {
  if (typeof value === "string" || typeof value === "boolean" || typeof value === "bigint") return undefined;
  if (value === null || Number.isFinite(value) || Array.isArray(value)) return undefined;
  if (!isObject(value)) return described(value);
  const prototype: object | null = Object.getPrototypeOf(value);
  const isPlain = prototype === null || Object.getPrototypeOf(prototype) === null;
  if (isPlain || Object.keys(value).length > 0) return undefined;
  return `an instance of ${value.constructor.name}, which has no public fields and no toJSON()`;
}
