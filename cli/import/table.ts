// Makes each row of a table a JSON object, named by the header.
import { quote } from "../../shared/errors.ts";
import { JsonFault } from "../../shared/text/json-scanner.ts";
import { checkJson, compacted, sameName } from "../json-text.ts";
import { counted } from "../text.ts";
import { atLine, filled, type Item, type Reader, type Warn } from "./item.ts";
import { type Row, type RowFlags, readRows } from "./rows.ts";

export type TableFlags = RowFlags &
  Readonly<{ columns?: readonly string[]; jsonColumns?: readonly string[]; decimalComma?: boolean; null?: string }>;

type Column = Readonly<{ name: string; at: number; isJson: boolean }>;

/** `kept` are the columns that become fields, and `unnamed` the places of those that must stay empty. */
type Header = Readonly<{ names: readonly string[]; kept: readonly Column[]; unnamed: readonly number[] }>;

/** A number, a date or an email address. */
const looksLikeData = /^[-+]?\d[\d.,:/+ TZ-]*$|^\S+@\S+\.\S+$/;
const headerAdvice = "If the header is on another line, say --header-line N.";

export function tableReader(format: "csv" | "tsv", flags: TableFlags, warn: Warn): Reader {
  return async function* (source) {
    let header = flags.headerLine === 0 ? headerOf({ line: 1, cells: flags.columns ?? [] }, flags) : undefined;
    for await (const rows of readRows(source, format, flags)) {
      yield* filled<Item>((items) => {
        for (const row of rows) {
          if (!header) header = headerOf(row, flags);
          else if (repeats(row, header)) warn("header", `line ${row.line} repeats the header, and is left out.`);
          else items.push({ line: row.line, content: objectOf(row, header, flags) });
        }
      });
    }
  };
}

const repeats = ({ cells }: Row, { names }: Header) =>
  names.length > 1 && names.every((name, at) => name === cells[at]?.trim());

function headerOf({ line, cells }: Row, { columns, jsonColumns = [], headerLine }: TableFlags): Header {
  const names = cells.map((cell) => cell.trim());
  const none = "If there is no header, say --header-line 0 and name the columns in --columns.";
  const data = headerLine === undefined && names.find((name) => looksLikeData.test(name));
  if (data)
    throw atLine(
      line,
      `${quote(data)} does not look like a column's name. If it is, say --header-line ${line}. ${none}`,
    );

  function placeOf(wanted: string): number {
    const at = names.indexOf(sameName(names, wanted) ?? wanted);
    if (at !== -1) return at;
    throw atLine(line, `the header has no column ${quote(wanted)}, only ${quote(names.join())}. ${headerAdvice}`);
  }
  const typed = jsonColumns.map(placeOf);
  const chosen = columns?.map(placeOf) ?? [...names.keys()];
  const all = chosen.map((at) => ({ name: names[at] ?? "", at, isJson: typed.includes(at) }));
  const kept = all.filter(({ name }) => name !== "");
  const twice = kept.find(({ name }) => names.indexOf(name) !== names.lastIndexOf(name));
  if (twice) throw atLine(line, `the header has ${quote(twice.name)} twice. Rename one. ${none}`);
  return { names, kept, unnamed: all.filter(({ name }) => name === "").map(({ at }) => at) };
}

function objectOf({ line, cells }: Row, { names, kept, unnamed }: Header, flags: TableFlags): string {
  if (cells.length < names.findLastIndex(Boolean) + 1 || cells.slice(names.length).some((cell) => cell.trim())) {
    const advice = `Check its quotes, and the separator (--delimiter). ${headerAdvice}`;
    throw atLine(line, `it has ${counted(cells.length, "cell")}, for ${counted(names.length, "column")}. ${advice}`);
  }
  const stray = unnamed.find((at) => cells[at]?.trim());
  if (stray !== undefined) {
    throw atLine(line, `column ${stray + 1} has no name. Name it, or list the others in --columns. ${headerAdvice}`);
  }
  const members = kept.map(({ name, at, isJson }) => {
    const cell = cells[at] ?? "";
    const value = cell === flags.null ? "null" : isJson ? jsonIn(cell.trim(), flags) : JSON.stringify(cell);
    if (value !== undefined) return `${JSON.stringify(name)}:${value}`;
    const comma = flags.decimalComma
      ? "with --decimal-comma, such as 1234,5"
      : "such as 1234.5 (or see --decimal-comma)";
    throw atLine(line, `${quote(cell)} in the column ${quote(name)} is not JSON, nor a plain number ${comma}.`);
  });
  return `{${members.join()}}`;
}

/** A number keeps its digits. One with thousands separators or leading zeros is not guessed at. */
function jsonIn(cell: string, { decimalComma }: TableFlags): string | undefined {
  if (cell === "") return "null";
  if (/^(true|false)$/i.test(cell)) return cell.toLowerCase();
  const isNumber = /^-?\d/.test(cell);
  if (isNumber && decimalComma && cell.includes(".")) return undefined;
  const json = isNumber && decimalComma ? cell.replace(",", ".") : cell;
  try {
    checkJson(json);
    return compacted(json);
  } catch (error) {
    if (error instanceof JsonFault) return undefined;
    throw error;
  }
}
