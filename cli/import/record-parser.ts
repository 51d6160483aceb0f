import type { ProducerRecord } from "../../client/producer-record.ts";
import { quote } from "../../shared/errors.ts";
import { type Format, isTable } from "../formats.ts";
import { checkJson, fieldIn, membersOf, sameName, unquoted } from "../json-text.ts";
import { looksLikeRecordLine, parseRecordLine } from "../record-line.ts";
import { UserError } from "../user-error.ts";
import type { FormatFlags } from "./format.ts";
import type { Item } from "./item.ts";
import { timestampFrom } from "./timestamps.ts";

/** `origin` is the partition that it was read from. */
export type ParsedRecord = ProducerRecord & Readonly<{ origin?: number }>;

/** For one pass over the input. Gives undefined for a line that holds no record. Throws `UserError` or `JsonFault` for one that cannot be read. */
export type RecordParser = (content: Item["content"]) => ParsedRecord | undefined;

/** Records behind a heading or a blank line must not pass for text. */
const guessLinesMax = 10;

export function recordParser(settled: Format | undefined, flags: FormatFlags): RecordParser {
  const { keyField, timestampField, keySeparator, recordKey, partition, keepPartitions } = flags;
  const headers = (flags.header ?? []).map(([key, value]) => ({ key, value }));
  const usesFields = keyField !== undefined || timestampField !== undefined;
  const tombstone = settled === "json" ? "null" : isTable(settled) ? undefined : flags.null;
  let format = settled;
  let linesToGuessFrom = format === undefined && (keySeparator ?? flags.null) === undefined ? guessLinesMax : 0;
  let sawText = false;

  function fieldsOf(json: string): Pick<ProducerRecord, "key" | "timestamp"> {
    const members = membersOf(json);
    const key = keyField === undefined ? undefined : scalarIn(members, keyField, "key");
    // A table has no other way to leave a cell out, and compaction would keep just one of all such rows.
    if (key === "" && isTable(format))
      throw new UserError(`its key, in the column ${quote(keyField ?? "")}, is empty.`);
    const time = timestampField === undefined ? undefined : scalarIn(members, timestampField, "timestamp");
    return {
      ...(key !== undefined && { key }),
      timestamp: time === undefined ? time : timestampFrom(time.trim(), flags),
    };
  }

  return (line) => {
    if (typeof line !== "string") return { key: recordKey, value: line, headers, partition };
    if (linesToGuessFrom-- > 0 && looksLikeRecordLine(line)) {
      if (sawText)
        throw new UserError("it looks like output of consume --json. Say --format records or --format text.");
      format = "records";
      linesToGuessFrom = 0;
    }
    const skipsBlank = flags.skipBlank || (format ?? "text") !== "text" || keySeparator !== undefined || usesFields;
    if (skipsBlank && line.trim() === "") return undefined;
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
    const [key, text] = keySeparator === undefined ? [recordKey, line] : split(line, keySeparator, flags.null);
    if (text === tombstone && keyField === undefined) return { key, value: null, headers, partition };
    if (usesFields) return { key, value: text, headers, partition, ...fieldsOf(text) };
    if (format === "jsonl") checkJson(text);
    return { key, value: text, headers, partition };
  };
}

function split(line: string, separator: string, absent: string | undefined): [key: string | null, value: string] {
  const at = line.indexOf(separator);
  if (at === -1) throw new UserError(`it has no ${quote(separator)} to end its key.`);
  const key = line.slice(0, at);
  return [key === absent ? null : key, line.slice(at + separator.length)];
}

/** A number keeps its digits, so that two long ids never become one key. */
function scalarIn(members: ReadonlyMap<string, string>, path: string, use: string): string {
  const source = fieldIn(members, path) ?? members.get(sameName([...members.keys()], path) ?? path);
  if (source === undefined) {
    throw new UserError(
      `it has no field ${quote(path)} to take the ${use} from, only ${quote([...members.keys()].join())}.`,
    );
  }
  if (/^[[{n]/.test(source)) throw new UserError(`the field ${quote(path)} must be a string, a number or a boolean.`);
  return unquoted(source);
}
