// Which format an input is read in, and by what.
import { limits } from "../../shared/limits.ts";
import { checkFlagsSuit, type Format, isTable } from "../formats.ts";
import { UserError, usageExitCode } from "../user-error.ts";
import { charsetOf, looksBinary } from "./charset.ts";
import type { Item, Reader, Warn } from "./item.ts";
import { readJsonValues } from "./json-values.ts";
import { readLineItems } from "./lines.ts";
import { type TableFlags, tableReader } from "./table.ts";
import type { TimestampFlags } from "./timestamps.ts";

export type FormatFlags = TableFlags &
  TimestampFlags &
  Readonly<{
    format?: Format;
    keyField?: string;
    keySeparator?: string;
    recordKey?: string;
    timestampField?: string;
    header?: readonly (readonly [string, string])[];
    skipBlank?: boolean;
    partition?: number;
    keepPartitions?: boolean;
  }>;

const tables = ["csv", "tsv"] as const;
const withFields = ["text", "jsonl", "json", ...tables] as const;
const formatsByFlag = {
  keyField: withFields,
  timestampField: withFields,
  keySeparator: ["text", "jsonl"],
  null: ["text", "jsonl", ...tables],
  keepPartitions: ["records"],
  delimiter: tables,
  headerLine: tables,
  columns: tables,
  jsonColumns: tables,
  decimalComma: tables,
} as const;

/** An array of objects, strings or arrays, or anything that is indented. A log's `[INFO]` and `[12:00]` are neither. */
const jsonDocument = /^\s*(\[\s*[{["]|[[{][ \t]*\r?\n)/;

const misuse = (message: string) => new UserError(message, usageExitCode);

/** The format that the flags give or imply. With none, the lines are text, unless they turn out to be records. */
export function formatOf(flags: FormatFlags): Format | undefined {
  if (flags.format || flags.keepPartitions) return flags.format ?? "records";
  return (flags.keyField ?? flags.timestampField) === undefined ? undefined : "jsonl";
}

export function checkFormatFlags(flags: FormatFlags): void {
  checkFlagsSuit(flags.format ?? (flags.keepPartitions ? "records" : "text"), flags, formatsByFlag);
  if ((flags.timestampUnit ?? flags.timestampZone) !== undefined && flags.timestampField === undefined)
    throw misuse("--timestamp-unit and --timestamp-zone need --timestamp-field.");
  if (flags.headerLine === 0 && !flags.columns) throw misuse("--header-line 0 needs --columns, to name them.");
  if (flags.decimalComma && !flags.jsonColumns) throw misuse("--decimal-comma needs --json-columns.");
}

/** Goes by the input's first bytes where the flags leave it open, and warns if lines are unlikely to be what is meant. */
export function settleFormat(flags: FormatFlags, name: string, opening: Buffer, warn: Warn): Format | undefined {
  const format = formatOf(flags);
  if (format === "whole" && opening.length === 0) warn("format", `${name} is empty, and is stored as an empty value.`);
  if (flags.format || flags.keySeparator !== undefined || format === "records") return format;
  const text = new TextDecoder(charsetOf(opening).charset.label).decode(opening);
  // A field needs objects, which these lines are not, so there is only one way to read it.
  if (format === "jsonl" && jsonDocument.test(text)) return "json";
  const table = /\.([ct]sv)$/i.exec(name)?.[1]?.toLowerCase();
  const doubt = (kind: string, better: string, result: string) =>
    warn("format", `${name} looks like ${kind}, but is read as lines. --format ${better} stores ${result}.`);
  if (table) doubt("a table", table, "each row as a JSON object");
  else if (jsonDocument.test(text)) doubt("a JSON array or indented JSON", "json", "each value as a record");
  // Other binary input is refused, as it is not valid text.
  else if (looksBinary(text) && !text.includes("\ufffd")) doubt("binary data", "whole", "it as one record");
  return format;
}

export function readerFor(format: Format | undefined, flags: FormatFlags, warn: Warn): Reader {
  if (isTable(format)) return tableReader(format, flags, warn);
  return format === "json" ? readJsonValues : format === "whole" ? readWhole : readLineItems;
}

async function* readWhole(source: AsyncIterable<Buffer>): AsyncGenerator<Item[], void> {
  const blocks: Buffer[] = [];
  let bytes = 0;
  for await (const block of source) {
    bytes += block.length;
    if (bytes > limits.recordBytesMax) {
      throw new UserError(`it is longer than ${limits.recordBytesMax} bytes, which no record can hold.`);
    }
    blocks.push(block);
  }
  yield [{ line: 1, content: Buffer.concat(blocks) }];
}
