import type { ProducerRecord } from "../../client/producer-record.ts";
import { quote } from "../../shared/errors.ts";
import { JsonScanner } from "../../shared/text/json-scanner.ts";
import { membersOf } from "../json-text.ts";
import { looksLikeRecordLine, parseRecordLine } from "../record-line.ts";
import { UserError, usageExitCode } from "../user-error.ts";

export const formats = ["text", "jsonl", "records"] as const;

export type FormatFlags = Readonly<{
  format?: (typeof formats)[number];
  keyField?: string;
  keySeparator?: string;
  recordKey?: string;
  header?: readonly (readonly [string, string])[];
  null?: string;
  skipBlank?: boolean;
  partition?: number;
  keepPartitions?: boolean;
}>;

/** `origin` is the partition that it was read from. */
export type LineRecord = ProducerRecord & Readonly<{ origin?: number }>;

/** For one pass over the input. Gives undefined for a line that holds no record. Throws `UserError` or `JsonFault` for one that cannot be read. */
export type LineParser = (line: string) => LineRecord | undefined;

/** Records behind a heading or a blank line must not pass for text. */
const guessLinesMax = 10;

const misuse = (message: string) => new UserError(message, usageExitCode);
const isBlank = (line: string) => line.trim() === "";

export function lineParser(flags: FormatFlags): LineParser {
  const { keyField, keySeparator, recordKey, partition, keepPartitions } = flags;
  const headers = (flags.header ?? []).map(([key, value]) => ({ key, value }));
  const splitsLines = keyField !== undefined || keySeparator !== undefined || flags.null !== undefined;
  let format = flags.format ?? (keepPartitions ? "records" : keyField === undefined ? undefined : "jsonl");
  if (keepPartitions && format !== "records") throw misuse("--keep-partitions needs --format records.");
  if (splitsLines && format === "records") {
    throw misuse("--key-field, --key-separator and --null do not go with --format records.");
  }
  let linesToGuessFrom = format === undefined && !splitsLines ? guessLinesMax : 0;
  let sawText = false;

  return (line) => {
    if (linesToGuessFrom-- > 0 && looksLikeRecordLine(line)) {
      if (sawText)
        throw new UserError("it looks like output of consume --json. Say --format records or --format text.");
      format = "records";
      linesToGuessFrom = 0;
    }
    const skipsBlank =
      flags.skipBlank || (format ?? "text") !== "text" || keySeparator !== undefined || keyField !== undefined;
    if (skipsBlank && isBlank(line)) return undefined;
    if (format === "records") {
      const record = parseRecordLine(line);
      return {
        ...record,
        key: recordKey ?? record.key,
        headers: [...record.headers, ...headers],
        partition: keepPartitions ? record.partition : partition,
        origin: record.partition,
      };
    }
    sawText = true;
    const [key, text] = keySeparator === undefined ? [recordKey, line] : split(line, keySeparator);
    if (keySeparator !== undefined && key === flags.null)
      return { key: null, value: text === flags.null ? null : text, headers, partition };
    if (keyField !== undefined) return { key: keyIn(text, keyField), value: text, headers, partition };
    if (text === flags.null) return { key, value: null, headers, partition };
    if (format === "jsonl") checkJson(text);
    return { key, value: text, headers, partition };
  };
}

function split(line: string, separator: string): [string, string] {
  const at = line.indexOf(separator);
  if (at === -1) throw new UserError(`it has no ${quote(separator)} to end its key.`);
  return [line.slice(0, at), line.slice(at + separator.length)];
}

function checkJson(text: string): void {
  const scanner = new JsonScanner(Buffer.from(text));
  scanner.skipValue();
  scanner.expectEnd();
}

/** A number keeps its digits, so that two long ids never become one key. */
function keyIn(json: string, path: string): string {
  const source = fieldIn(json, path);
  if (source === undefined) throw new UserError(`it has no field ${quote(path)} to take the key from.`);
  if (/^[[{n]/.test(source)) throw new UserError(`the field ${quote(path)} must be a string, a number or a boolean.`);
  return source.startsWith('"') ? JSON.parse(source) : source;
}

/** A field whose own name has a dot in it comes before a nested one. */
function fieldIn(json: string, path: string): string | undefined {
  const members = membersOf(json);
  const dot = path.indexOf(".");
  if (members.has(path) || dot === -1) return members.get(path);
  const inner = members.get(path.slice(0, dot));
  return inner?.startsWith("{") ? fieldIn(inner, path.slice(dot + 1)) : undefined;
}
