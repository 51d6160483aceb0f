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
  const plain: unknown = JSON.parse(text);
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
  const text: string | undefined = JSON.stringify(value, (_, member: unknown) => {
    if (typeof member === "number" && !Number.isFinite(member)) throw new TypeError(`JSON cannot hold ${member}`);
    if (typeof member !== "bigint") return member;
    mark ??= crypto.randomUUID();
    return `${mark}${member}`;
  });
  if (text === undefined) throw new TypeError(`JSON cannot hold a value of type ${typeof value}`);
  return mark ? text.replace(new RegExp(`"${mark}(-?\\d+)"`, "g"), "$1") : text;
}
