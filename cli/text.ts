import { isUtf8 } from "node:buffer";

/** What could move the cursor, start an escape sequence, or reorder the text around it. A tab does none of that. */
const controls = /(?!\t)[\p{Control}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu;
const shortEscapes: Readonly<Record<string, string>> = { "\n": "\\n", "\r": "\\r" };

const hex = (character: string, digits: number) => character.charCodeAt(0).toString(16).padStart(digits, "0");
const unicodeEscape = (character: string) => `\\u${hex(character, 4)}`;

export function escapeControls(text: string): string {
  return text.replace(
    controls,
    (found) => shortEscapes[found] ?? (found < "\x80" ? `\\x${hex(found, 2)}` : unicodeEscape(found)),
  );
}

/** Still the same JSON: outside its strings, valid JSON has none of these but line breaks. */
export function escapeControlsInJson(json: string): string {
  return json.replace(controls, (found) => (found === "\n" ? found : unicodeEscape(found)));
}

export const bufferOf = (bytes: Uint8Array): Buffer => Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);

/** One safe line. In bytes that are not UTF-8, all but printable ASCII is shown as `\xNN`. */
export function printable(bytes: Uint8Array): string {
  if (isUtf8(bytes)) return escapeControls(bufferOf(bytes).toString());
  return bufferOf(bytes)
    .toString("latin1")
    .replace(/[^ -~]/g, (found) => `\\x${hex(found, 2)}`);
}

type Cell = string | number | boolean | null | undefined | readonly (string | number)[];

/** Aligned lines under a heading. An empty cell shows as a dash, so that `awk` counts columns right. */
export function table<Row>(rows: readonly Row[], columns: Readonly<Record<string, (row: Row) => Cell>>): string[] {
  const cellsOf = (row: Row) => Object.values(columns).map((cell) => escapeControls(String(cell(row) ?? "")) || "-");
  const lines = [Object.keys(columns), ...rows.map(cellsOf)];
  const widths = Object.keys(columns).map((_, at) =>
    lines.reduce((most, line) => Math.max(most, line[at]?.length ?? 0), 0),
  );
  return lines.map((line) =>
    line
      .map((cell, at) => cell.padEnd(widths[at] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

export const placeOf = ({ partition, offset }: Readonly<{ partition: number; offset: number }>): string =>
  `offset ${offset} of partition ${partition}`;

export const counted = (count: number, noun: string): string => `${count} ${noun}${count === 1 ? "" : "s"}`;

export const isoTime = (time: number | null): string | null => (time === null ? null : new Date(time).toJSON());
