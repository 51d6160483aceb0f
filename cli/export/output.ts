// How records are printed, in each format.
import { isUtf8 } from "node:buffer";
import type { Command } from "commander";
import type { ConsumedRecord } from "../../client/consumed-record.ts";
import { JsonFault } from "../../shared/text/json-scanner.ts";
import { choice, separator } from "../arguments.ts";
import { checkFlagsSuit, delimiterOption, type Format, formats, isTable, names } from "../formats.ts";
import { checkJson } from "../json-text.ts";
import { recordLine } from "../record-line.ts";
import type { Session } from "../session.ts";
import { bufferOf, escapeControlsInJson, placeOf, printable } from "../text.ts";
import { UserError, usageExitCode } from "../user-error.ts";
import { type TableFlags, tableRenderer } from "./table.ts";

export type OutputFlags = TableFlags & Readonly<{ format?: Format; keySeparator?: string }>;

/** For one run. `end` gives what follows the last record. */
export type Renderer = Readonly<{ render(records: readonly ConsumedRecord[]): string | Buffer; end?(): string }>;

export type Output = Readonly<{ print(records: readonly ConsumedRecord[]): Promise<void>; end(): Promise<void> }>;

const tables = ["csv", "tsv"] as const;
const formatsByFlag = {
  keySeparator: ["text", "jsonl"],
  null: ["text", "jsonl", ...tables],
  columns: tables,
  delimiter: tables,
  bom: tables,
  keepFormulas: tables,
} as const;

export function addOutputFlags(command: Command): Command {
  return command
    .addOption(choice("-f, --format <format>", "as produce reads it (default: text, or records with --json)", formats))
    .option("-K, --key-separator <text>", "print the key and this before each value; takes \\t and \\x1f", separator)
    .option("--null <text>", "what to print for a tombstone, a missing key or a null cell (default: nothing)")
    .option("--columns <names>", "with csv: these fields, or _key, _value, _timestamp, _partition, _offset", names)
    .addOption(delimiterOption("with csv: what separates cells (default: a comma)"))
    .option("--bom", "with csv: start with a byte order mark, by which Excel knows UTF-8")
    .option("--keep-formulas", "with csv: put no ' before a cell that a spreadsheet would run");
}

/** Refuses flags that do not go together, and prints nothing yet. */
export function openOutput(session: Session, flags: OutputFlags): Output {
  const { render, end } = rendererFor(session, flags);
  return {
    print: (records) => session.write(render(records)),
    end: async () => end && session.write(end()),
  };
}

function rendererFor(session: Session, flags: OutputFlags): Renderer {
  const { json } = session.flags;
  const format = flags.format ?? (json ? "records" : "text");
  if (json && format !== "records") {
    throw new UserError(`--json is --format records, so it does not go with --format ${format}.`, usageExitCode);
  }
  if (flags.format || !json) checkFlagsSuit(format, flags, formatsByFlag);
  const safe = (text: string) => (session.io.stdout.isTTY ? escapeControlsInJson(text) : text);
  if (isTable(format)) return tableRenderer(session, format, flags);
  if (format === "records") return { render: (records) => safe(records.map((it) => `${recordLine(it)}\n`).join("")) };
  if (format !== "json") return lineRenderer(session, format, flags);
  let printed = 0;
  return {
    render: (records) => safe(records.map((it) => `${printed++ ? "," : "["}\n${jsonOf(it) ?? "null"}`).join("")),
    end: () => (printed ? "\n]\n" : "[]\n"),
  };
}

function lineRenderer(session: Session, format: Format, flags: OutputFlags): Renderer {
  const onTerminal = session.io.stdout.isTTY;
  const absent = Buffer.from(flags.null ?? "");
  const between = flags.keySeparator === undefined ? undefined : Buffer.from(flags.keySeparator);
  const ending = Buffer.from(format === "whole" && !onTerminal ? "" : "\n");
  const shown = (bytes: Uint8Array | null) => (bytes && onTerminal ? Buffer.from(printable(bytes)) : (bytes ?? absent));
  let watching = !onTerminal && (between !== undefined || flags.null !== undefined);

  const lineOf = (record: ConsumedRecord) => {
    const value = format === "jsonl" && record.value ? Buffer.from(jsonOf(record) ?? "") : record.value;
    const doubt = watching && ambiguityOf(record.key, value, between, flags.null === undefined ? undefined : absent);
    if (doubt) {
      watching = false;
      session.tell(`warning: produce would not read back the record at ${placeOf(record)}: ${doubt}`);
    }
    return [...(between ? [shown(record.key), between] : []), shown(value), ending];
  };
  return { render: (records) => Buffer.concat(records.flatMap(lineOf)) };
}

/** Why `produce`, given the same flags, would make another record of this one's line. */
function ambiguityOf(key: Uint8Array | null, value: Uint8Array | null, between?: Buffer, absent?: Buffer) {
  const parts = (between ? [key, value] : [value]).map((bytes) => bytes && bufferOf(bytes));
  if (!absent && parts.includes(null)) return "its key or value is null. Give both commands --null TEXT.";
  if (absent && parts.some((part) => part?.equals(absent))) return "it holds the text of --null. Choose another.";
  if (between && parts[0]?.includes(between)) return "its key holds the separator. Choose another, such as '\\x1f'.";
  if (parts.some((part) => part?.includes("\n"))) return "it holds a line break. Use --json.";
  return undefined;
}

/** The value on one line. In valid JSON, a line break is never inside a string. */
function jsonOf(record: ConsumedRecord): string | null {
  if (record.value === null) return null;
  try {
    if (!isUtf8(record.value)) throw new JsonFault("it is binary", 0);
    const text = bufferOf(record.value).toString();
    checkJson(text);
    return text.trim().replace(/[\r\n]\s*/g, "");
  } catch (error) {
    if (!(error instanceof JsonFault)) throw error;
    throw new UserError(`The value at ${placeOf(record)} is not JSON: ${error.message}. --json prints any record.`);
  }
}
