import { isUtf8 } from "node:buffer";
import { type Options, stringify } from "csv-stringify/sync";
import type { ConsumedRecord } from "../../client/consumed-record.ts";
import { quote } from "../../shared/errors.ts";
import { JsonFault } from "../../shared/text/json-scanner.ts";
import { fieldIn, membersOf, unquoted } from "../json-text.ts";
import type { Session } from "../session.ts";
import { bufferOf, escapeControls, isoTime, placeOf } from "../text.ts";
import { UserError } from "../user-error.ts";
import type { Renderer } from "./output.ts";

export type TableFlags = Readonly<{
  columns?: readonly string[];
  delimiter?: string;
  null?: string;
  bom?: boolean;
  keepFormulas?: boolean;
}>;

/** `members` is set if the value is a JSON object. */
type Row = Readonly<{ record: ConsumedRecord; members: ReadonlyMap<string, string> | undefined }>;

/** The columns that are not fields of the value. A field of the same name comes first. */
const recordColumns = new Map<string, (record: ConsumedRecord) => string | null>([
  ["_partition", ({ partition }) => String(partition)],
  ["_offset", ({ offset }) => String(offset)],
  ["_timestamp", ({ timestamp }) => isoTime(timestamp)],
  ["_key", (record) => textOf(record.key, record)],
  ["_value", (record) => textOf(record.value, record)],
]);

/** It starts like a formula, but a spreadsheet reads it as the number that it is. */
const negativeNumber = /^-\d+([.,]\d+)*(e[+-]?\d+)?$/i;

/** CSV or TSV: a header, and a row for each record. Unless `--columns` chooses, no field is ever left out. */
export function tableRenderer(session: Session, format: "csv" | "tsv", flags: TableFlags): Renderer {
  const options: Options = {
    delimiter: flags.delimiter ?? (format === "tsv" ? "\t" : ","),
    escape_formulas: !flags.keepFormulas,
    cast: { string: (value) => (negativeNumber.test(value) ? { value, escape_formulas: false } : value) },
    // A spreadsheet may split at any of these, whichever one was meant.
    quoted_match: /[,;\t\r\n]/,
  };
  const shown = (cell: string | null) => (cell && session.io.stdout.isTTY ? escapeControls(cell) : cell);
  const lines = (rows: readonly (readonly (string | null)[])[]) =>
    stringify(
      rows.map((cells) => cells.map((cell) => shown(cell) ?? flags.null ?? "")),
      options,
    );
  const headerOf = (names: readonly string[]) => (flags.bom ? "\ufeff" : "") + lines([names]);
  let columns: ReadonlySet<string> | undefined;

  return {
    render(records) {
      if (records.length === 0) return "";
      const rows = records.map((record) => ({ record, members: membersIn(record) }));
      const first = columns === undefined;
      columns ??= new Set(flags.columns ?? columnsFor(rows));
      const names = [...columns];
      for (const row of rows) checkFits(row, columns, flags.columns !== undefined);
      return (first ? headerOf(names) : "") + lines(rows.map((row) => names.map((name) => cellOf(row, name))));
    },
    end: () => (columns === undefined && flags.columns ? headerOf(flags.columns) : ""),
  };
}

/** The fields of the first records, after the key if one is a tombstone. For other values, the record's own parts. */
function columnsFor(rows: readonly Row[]): Iterable<string> {
  const fields = rows.flatMap(({ members }) => [...(members?.keys() ?? [])]);
  if (fields.length === 0 || rows.some(({ record, members }) => record.value && !members)) return recordColumns.keys();
  return rows.some(({ record }) => record.value === null) ? ["_key", ...fields] : fields;
}

function checkFits({ record, members }: Row, columns: ReadonlySet<string>, chosen: boolean): void {
  if (columns.has("_value")) return;
  const misfit = (why: string, advice: string) => new UserError(`The record at ${placeOf(record)} ${why}. ${advice}`);
  if (record.value && !members && [...columns].some((name) => !recordColumns.has(name))) {
    throw misfit("is not a JSON object", "Name _value in --columns, or use --json.");
  }
  if (chosen) return;
  if (!record.value && !columns.has("_key")) throw misfit("is a tombstone", "Name _key and the fields in --columns.");
  const extra = [...(members?.keys() ?? [])].find((name) => !columns.has(name));
  if (extra !== undefined) {
    throw misfit(`has a field ${quote(extra)}, which the header lacks`, "Name the fields in --columns.");
  }
}

function cellOf({ record, members }: Row, column: string): string | null {
  const source = members && fieldIn(members, column);
  if (source === undefined) return recordColumns.get(column)?.(record) ?? null;
  return source === "null" ? null : unquoted(source);
}

function membersIn({ value }: ConsumedRecord): Row["members"] {
  try {
    return value && isUtf8(value) ? membersOf(bufferOf(value).toString()) : undefined;
  } catch (error) {
    if (error instanceof JsonFault) return undefined;
    throw error;
  }
}

function textOf(bytes: Uint8Array | null, record: ConsumedRecord): string | null {
  if (!bytes || isUtf8(bytes)) return bytes && bufferOf(bytes).toString();
  throw new UserError(`The record at ${placeOf(record)} is binary, which a cell cannot hold. Use --json.`);
}
