import { fromBase64, textOf } from "../../../client/bytes.ts";
import type { WireRecord } from "../../../client/types.ts";
import { sum } from "../format.ts";

/** Records are asked for as text and never parsed, so every digit of a number is the one that was stored. */
export type LogRecord = WireRecord & Readonly<{ partition: number }>;

export type Content = Readonly<{ text: string; isBase64: boolean }>;

/** The API sends all of a record in base64 if any part is not UTF-8. This turns the other parts back into text. */
export function contentOf({ encoding }: WireRecord, sent: string): Content {
  if (encoding !== "base64") return { text: sent, isBase64: false };
  try {
    return { text: textOf(fromBase64(sent)), isBase64: false };
  } catch {
    return { text: sent, isBase64: true };
  }
}

const previewCharsMax = 400;
const previewLinesMax = 8;
const numberStart = /[-+.\deE]+$/;

/** The start of a long text. It does not end inside a number, which would read as another, or inside a character. */
export function previewOf(text: string): string {
  const start = text.slice(0, previewCharsMax).split("\n", previewLinesMax).join("\n");
  if (start.length === text.length) return text;
  const cutsNumber = /^[.eE]?[-+]?\d/.test(text.slice(start.length, start.length + 3));
  return ((cutsNumber && start.replace(numberStart, "")) || start).replace(/\p{Surrogate}$/u, "").trimEnd();
}

const partsOf = ({ key, value, headers }: WireRecord): string[] =>
  [key, value, ...headers.map(({ value }) => value)].filter((part) => part !== null);

export const charsOf = (record: WireRecord): number =>
  sum([...partsOf(record), ...record.headers.map(({ key }) => key)].map(({ length }) => length));

const leniently = new TextDecoder();

/** In any letter case. Text inside a binary part counts, such as a string in Avro. */
export function contains(record: WireRecord, text: string): boolean {
  const parts = partsOf(record).map((part) => (record.encoding ? leniently.decode(fromBase64(part)) : part));
  const wanted = text.toLowerCase();
  return [...parts, ...record.headers.map(({ key }) => key)].some((part) => part.toLowerCase().includes(wanted));
}

/** One record a line, each naming its encoding, as a produce takes them. */
export const ndjsonOf = (records: readonly LogRecord[]): string[] =>
  records.map(({ partition, offset, timestamp, key, value, headers, encoding = "utf8" }) => {
    return `${JSON.stringify({ partition, offset, timestamp, key, value, headers, encoding })}\n`;
  });
