// Cuts CSV and TSV into rows of cells.
import { CsvError, type Options, Parser } from "csv-parse";
import { parse } from "csv-parse/sync";
import { atLine, itemBytesMax } from "./item.ts";
import { readLines } from "./lines.ts";

export type Row = Readonly<{ line: number; cells: readonly string[] }>;

export type RowFlags = Readonly<{ delimiter?: string; headerLine?: number }>;

const usualDelimiters = [",", ";", "\t", "|"];
const quotedCells = /"[^"]*("|$)/g;
/** How Excel is told the delimiter, on a line of its own. */
const delimiterLine = /^"?sep=(.)"?$/i;

const flagFor = (delimiter: string) => `--delimiter '${delimiter.replace("\t", "\\t")}'`;

/** From the header on, without rows that have nothing in them. At a row that cannot be read it throws, after those before. */
export async function* readRows(
  source: AsyncIterable<Buffer>,
  format: "csv" | "tsv",
  flags: RowFlags,
): AsyncGenerator<Row[], void> {
  let { delimiter } = flags;
  let linesSkipped = 0;
  let parser: RowParser | undefined;
  for await (const lines of readLines(source, true)) {
    let from = 0;
    for (; !parser && from < lines.length; from++) {
      const text = lines[from] ?? "";
      const declared = delimiterLine.exec(text)?.[1];
      delimiter ??= declared;
      if (++linesSkipped < (flags.headerLine ?? 1) || declared || text.trim() === "") continue;
      parser = new RowParser(dialectOf(text, linesSkipped, format, delimiter), linesSkipped);
      break;
    }
    if (parser) yield* parser.feed(`${lines.slice(from).join("\n")}\n`);
  }
  if (parser) yield* parser.feed();
}

/** Goes by the first row alone, so that a pipe and a file are read alike. */
function dialectOf(firstRow: string, line: number, format: "csv" | "tsv", given: string | undefined): Options {
  const bare = firstRow.replace(quotedCells, '""');
  const found = usualDelimiters.filter((delimiter) => bare.includes(delimiter));
  const delimiter = given ?? (format === "tsv" && found.includes("\t") ? "\t" : undefined) ?? found[0];
  if (given === undefined && found.length > 1 && !(format === "tsv" && delimiter === "\t")) {
    throw atLine(line, `it is not clear what separates the cells. Say ${found.map(flagFor).join(" or ")}.`);
  }
  // One column, or a title above the header. Splitting at them all makes the second an error, and not a misreading.
  if (delimiter === undefined) return { delimiter: format === "tsv" ? "\t" : usualDelimiters };
  const later = bare.split(delimiter).slice(1);
  return { delimiter, ltrim: later.length > 0 && later.every((cell) => cell.startsWith(" ")) };
}

class RowParser {
  readonly #dialect: Options;
  readonly #parser: Parser;
  readonly #rows: Row[] = [];
  /** Where the row that is being read began. */
  #line: number;

  constructor(dialect: Options, line: number) {
    this.#dialect = { ...dialect, record_delimiter: "\n", relax_column_count: true, max_record_size: itemBytesMax };
    this.#line = line;
    // A quote inside a cell, as in 5" nail, is taken as it stands.
    const options: Options = { ...this.#dialect, relax_quotes: true, raw: true };
    this.#parser = new Parser({ ...options, on_record: (found) => void this.#add(found as never) });
    // The callback of each write gets it too.
    this.#parser.on("error", () => {});
  }

  /** Without text, the input has ended. */
  async *feed(text?: string): AsyncGenerator<Row[], void> {
    const error = await new Promise((done) => (text ? this.#parser.write(text, done) : this.#parser.end(done)));
    yield this.#rows.splice(0);
    if (!(error instanceof CsvError)) {
      if (error) throw error;
      return;
    }
    const quoting = "a quote opens a cell in this row, and does not close it. Inside quotes, write a quote twice.";
    const tooLong = `the row is longer than ${itemBytesMax} bytes, or a quote in it is never closed.`;
    throw atLine(this.#line, error.code === "CSV_MAX_RECORD_SIZE" ? tooLong : quoting);
  }

  #add({ record: cells, raw }: Readonly<{ record: string[]; raw: string }>): void {
    const lineBreaks = cells.reduce((sum, cell) => sum + (cell.includes("\n") ? cell.split("\n").length - 1 : 0), 0);
    // A stray quote must not join rows, so one that spans lines is held to the standard. This throws if it breaks it.
    if (lineBreaks > 0) parse(raw, this.#dialect);
    if (cells.some((cell) => cell.trim() !== "")) this.#rows.push({ line: this.#line, cells });
    this.#line += 1 + lineBreaks;
  }
}
