// A record in JSON, as HTTP callers send it and push handlers return it.
import { LogError, quote } from "../../shared/errors.ts";
import type { RecordHeader } from "../../shared/kafka/record.ts";
import { textOf } from "../../shared/text/decode.ts";
import { invalidJson, lineAt } from "../../shared/text/json-errors.ts";
import { JsonFault, JsonScanner } from "../../shared/text/json-scanner.ts";
import { parseTimestamp, timeForms, timeMax } from "../../shared/text/time.ts";
import { checkRecordCount } from "../leader/payload.ts";
import type { RoutedRecord } from "../leader/produce-topic.ts";

export const encodings = ["json", "utf8", "base64"] as const;
export type Encoding = (typeof encodings)[number];

/** For a record that names no encoding. A function chooses one from the source text of the value. */
export type DefaultEncoding = Encoding | ((value: Uint8Array) => Encoding);

export type AddressedRecord = RoutedRecord & Readonly<{ topic: string }>;

const backslash = 0x5c;
const fieldNames = ["key", "value", "headers", "timestamp", "partition", "encoding", "offset"];
const addressedFieldNames = ["topic", ...fieldNames];

type TextHeader = Readonly<{ key: string; value: string | null }>;

/** A record as it was written. Its own `encoding` may come last, so nothing is turned to bytes before the end. */
type Fields = {
  topic?: string | null;
  key?: string | null;
  value?: Uint8Array;
  headers?: TextHeader[];
  timestamp?: number | undefined;
  partition?: number | undefined;
  encoding?: Encoding | undefined;
};

/** What is wrong with one record, as the rest of a sentence that begins by naming it. */
export class RecordFault extends Error {}

/** The record that `scanner` is at. A refusal gives its `name` and line. */
export const readRecord = (scanner: JsonScanner, text: Buffer, encoding: Encoding, name: () => string): RoutedRecord =>
  explained(scanner, text, name, () => recordOf(readFields(scanner, fieldNames), encoding));

/** The list that `scanner` is at, whose records each name their topic. It may be empty. */
export function readAddressedRecords(scanner: JsonScanner, text: Buffer, encoding: DefaultEncoding): AddressedRecord[] {
  const records: AddressedRecord[] = [];
  function readOne(): AddressedRecord {
    const fields = readFields(scanner, addressedFieldNames);
    if (!fields.topic) throw new RecordFault("has no topic");
    return { ...recordOf(fields, encoding), topic: fields.topic };
  }
  scanner.readArray(() => {
    checkRecordCount(records.length + 1);
    records.push(explained(scanner, text, () => `records[${records.length}]`, readOne));
  });
  return records;
}

function explained<T>(scanner: JsonScanner, text: Buffer, name: () => string, read: () => T): T {
  scanner.nextKind();
  const start = scanner.position;
  try {
    return read();
  } catch (error) {
    const where = `${name()} (line ${lineAt(text, start)})`;
    if (error instanceof RecordFault) throw new LogError("INVALID_RECORD", `${where} ${error.message}`);
    throw error instanceof JsonFault ? invalidJson(text, error, where) : error;
  }
}

/** Bad JSON is the better explanation, so it gets the first chance to be thrown. */
function wrongKind(scanner: JsonScanner, message: string): RecordFault {
  scanner.skipValue();
  return new RecordFault(message);
}

function readFields(scanner: JsonScanner, names: readonly string[]): Fields {
  if (scanner.nextKind() !== "object") throw wrongKind(scanner, 'must be an object such as {"value": 1}');
  const fields: Fields = {};
  let seen = 0;
  scanner.readObject((name) => {
    const index = names.indexOf(name);
    if (index === -1) throw new RecordFault(`has the unknown field ${quote(name)}; it takes ${names.join(", ")}`);
    if (seen & (1 << index)) throw new RecordFault(`has the field ${name} twice`);
    seen |= 1 << index;
    if (name === "value") fields.value = scanner.readSource();
    else if (name === "offset" || scanner.nextKind() === "null") scanner.skipValue();
    else if (name === "key" || name === "topic") fields[name] = readText(scanner, name);
    else if (name === "headers") fields.headers = readHeaders(scanner);
    else if (name === "timestamp") fields.timestamp = readTimestamp(scanner);
    else if (name === "partition") fields.partition = readNatural(scanner, "partition", "a whole number from 0");
    else fields.encoding = readEncoding(scanner);
  });
  return fields;
}

function readText(scanner: JsonScanner, field: string): string | null {
  const kind = scanner.nextKind();
  if (kind === "null") {
    scanner.skipValue();
    return null;
  }
  if (kind !== "string") throw wrongKind(scanner, `has a ${field} that is not a string; put it in quotes`);
  return wellFormed(scanner.readString(), field);
}

function wellFormed(text: string, field: string): string {
  if (/\p{Surrogate}/u.test(text)) throw new RecordFault(`has a lone surrogate in a ${field}, which UTF-8 cannot hold`);
  return text;
}

function readHeaders(scanner: JsonScanner): TextHeader[] {
  const headers: TextHeader[] = [];
  const kind = scanner.nextKind();
  if (kind === "array") scanner.readArray(() => headers.push(readHeader(scanner)));
  else if (kind !== "object") throw wrongKind(scanner, "has headers that are neither a list nor an object");
  else {
    scanner.readObject((key) => {
      headers.push({ key: wellFormed(key, "header key"), value: readText(scanner, "header value") });
    });
  }
  return headers;
}

function readHeader(scanner: JsonScanner): TextHeader {
  const form = 'headers in a list must be {"key": ..., "value": ...}';
  if (scanner.nextKind() !== "object") throw wrongKind(scanner, `has a header that is not an object; ${form}`);
  const header: { key?: string | null; value?: string | null } = {};
  scanner.readObject((name) => {
    if (name !== "key" && name !== "value")
      throw new RecordFault(`has the unknown header field ${quote(name)}; ${form}`);
    if (name in header) throw new RecordFault(`has the header field ${name} twice`);
    header[name] = readText(scanner, `header ${name}`);
  });
  const { key = null, value = null } = header;
  if (key === null) throw new RecordFault(`has a header with no key; ${form}`);
  return { key, value };
}

function readNatural(scanner: JsonScanner, field: string, expected: string): number {
  const source = textOf(scanner.readSource());
  const number = Number(source);
  if (Number.isInteger(number) && number >= 0 && number <= timeMax) return number || 0;
  throw new RecordFault(`has the ${field} ${quote(source)}, which must be ${expected}`);
}

function readTimestamp(scanner: JsonScanner): number {
  if (scanner.nextKind() !== "string") return readNatural(scanner, "timestamp", timeForms);
  const text = scanner.readString();
  const time = parseTimestamp(text);
  if (time === undefined) throw new RecordFault(`has the timestamp ${quote(text)}, which must be ${timeForms}`);
  return time;
}

function readEncoding(scanner: JsonScanner): Encoding {
  const name = readText(scanner, "encoding");
  const encoding = encodings.find((known) => known === name);
  if (!encoding) throw new RecordFault(`has the encoding ${quote(String(name))}; use ${encodings.join(", ")}`);
  return encoding;
}

function recordOf(fields: Fields, requested: DefaultEncoding): RoutedRecord {
  const { key = null, value, headers = [], timestamp, partition } = fields;
  if (!value) throw new RecordFault('has no value; a tombstone is "value": null');
  const encoding = fields.encoding ?? (typeof requested === "function" ? requested(value) : requested);
  return {
    key: bytesOf(key, encoding, "key"),
    value: valueBytes(value, encoding),
    headers: headers.map(({ key, value }): RecordHeader => ({ key, value: bytesOf(value, encoding, "header value") })),
    timestamp,
    partition,
  };
}

function valueBytes(source: Uint8Array, encoding: Encoding): Uint8Array | null {
  const kind = new JsonScanner(source).nextKind();
  if (kind === "null") return null;
  if (encoding === "json") return source;
  if (kind !== "string") throw new RecordFault(`has a value that is not a string, which encoding=${encoding} needs`);
  if (encoding === "utf8" && !source.includes(backslash)) return source.subarray(1, -1);
  return bytesOf(wellFormed(JSON.parse(textOf(source)), "value"), encoding, "value");
}

function bytesOf(text: string | null, encoding: Encoding, field: string): Buffer | null {
  if (text === null) return null;
  if (encoding !== "base64") return Buffer.from(text);
  // Node's decoder skips what it cannot read, so encode the result again and compare.
  const bytes = Buffer.from(text, "base64");
  const canonical = bytes.toString("base64");
  if (canonical === text) return bytes;
  const unwrapped = text.replace(/[\r\n]/g, "");
  if (canonical === unwrapped.padEnd(Math.ceil(unwrapped.length / 4) * 4, "=")) return bytes;
  throw new RecordFault(`has a ${field} that is not base64 (A-Z, a-z, 0-9, + and /)`);
}
