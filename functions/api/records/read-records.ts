import { checkRecordCount } from "../../../engine/leader/payload.ts";
import type { RoutedRecord } from "../../../engine/leader/produce-topic.ts";
import { LogError, quote } from "../../../shared/errors.ts";
import type { RecordHeader } from "../../../shared/kafka/record.ts";
import { textOf } from "../../../shared/text/decode.ts";
import { JsonFault, JsonScanner } from "../../../shared/text/json-scanner.ts";
import { parseTime, timeMax } from "../../../shared/text/time.ts";
import { asUtf8, invalidJson, lineAt } from "../http/body.ts";
import { type Encoding, encodings, timeForms } from "../http/schemas.ts";

export const ndjsonType = "application/x-ndjson";

const backslash = 0x5c;
const fieldNames = ["key", "value", "headers", "timestamp", "partition", "encoding", "offset"];

type TextHeader = Readonly<{ key: string; value: string | null }>;

/** A record as it was written. Its own `encoding` may come last, so nothing is turned to bytes before the end. */
type Fields = {
  key?: string | null;
  value?: Uint8Array;
  headers?: TextHeader[];
  timestamp?: number | undefined;
  partition?: number | undefined;
  encoding?: Encoding | undefined;
};

/** What is wrong with one record, as the rest of a sentence that begins by naming it. */
class RecordFault extends Error {}

/** The records of a produce body: `{"records": [...]}`, a bare list, one record, or one record a line. */
export function readRecords(body: Buffer, mediaType: string, encoding: Encoding): RoutedRecord[] {
  const text = asUtf8(body);
  const scanner = new JsonScanner(text);
  const records: RoutedRecord[] = [];
  function readOne(): void {
    checkRecordCount(records.length + 1);
    records.push(readRecord(scanner, text, encoding, () => `records[${records.length}]`));
  }
  try {
    if (mediaType === ndjsonType) readLines(scanner, text, readOne);
    else readDocument(scanner, text, readOne);
  } catch (error) {
    throw error instanceof JsonFault ? invalidJson(text, error) : error;
  }
  checkRecordCount(records.length);
  return records;
}

/** The record that `scanner` is at. A refusal gives its `name` and line. */
export function readRecord(scanner: JsonScanner, text: Buffer, encoding: Encoding, name: () => string): RoutedRecord {
  scanner.nextKind();
  const start = scanner.position;
  try {
    return recordOf(readFields(scanner), encoding);
  } catch (error) {
    const where = `${name()} (line ${lineAt(text, start)})`;
    if (error instanceof RecordFault) throw new LogError("INVALID_RECORD", `${where} ${error.message}`);
    throw error instanceof JsonFault ? invalidJson(text, error, where) : error;
  }
}

function readLines(scanner: JsonScanner, text: Buffer, readOne: () => void): void {
  while (!scanner.atEnd()) {
    readOne();
    const after = scanner.position;
    if (!scanner.atEnd() && !/[\r\n]/.test(text.toString("latin1", after, scanner.position))) scanner.expectEnd();
  }
}

function readDocument(scanner: JsonScanner, text: Buffer, readOne: () => void): void {
  const kind = scanner.nextKind();
  if (scanner.atEnd()) throw invalid("The body is empty; send at least one record");
  if (kind === "array") scanner.readArray(readOne);
  else if (kind === "object" && scanner.firstName() === "records") readEnvelope(scanner, readOne);
  else if (kind === "object") readOne();
  else {
    scanner.skipValue();
    throw invalid('The body must be {"records": [...]}, a list of records, or one record such as {"value": 1}');
  }
  if (scanner.nextKind() === "object") {
    const line = lineAt(text, scanner.position);
    throw invalid(`The body has a second JSON value on line ${line}; send one record a line as ${ndjsonType}`);
  }
  scanner.expectEnd();
}

function readEnvelope(scanner: JsonScanner, readOne: () => void): void {
  let members = 0;
  scanner.readObject((name) => {
    if (name !== "records") throw invalid(`The body has the unknown field ${quote(name)}`);
    if (++members > 1) throw invalid("The body has the field records twice");
    if (scanner.nextKind() !== "array" && !scanner.atEnd()) throw invalid("The field records must be a list");
    scanner.readArray(readOne);
  });
}

const invalid = (detail: string) => new LogError("INVALID_REQUEST", detail);

/** Bad JSON is the better explanation, so it gets the first chance to be thrown. */
function wrongKind(scanner: JsonScanner, message: string): RecordFault {
  scanner.skipValue();
  return new RecordFault(message);
}

function readFields(scanner: JsonScanner): Fields {
  if (scanner.nextKind() !== "object") throw wrongKind(scanner, 'must be an object such as {"value": 1}');
  const fields: Fields = {};
  let seen = 0;
  scanner.readObject((name) => {
    const index = fieldNames.indexOf(name);
    if (index === -1) throw new RecordFault(`has the unknown field ${quote(name)}; it takes ${fieldNames.join(", ")}`);
    if (seen & (1 << index)) throw new RecordFault(`has the field ${name} twice`);
    seen |= 1 << index;
    if (name === "value") fields.value = scanner.readSource();
    else if (name === "offset" || scanner.nextKind() === "null") scanner.skipValue();
    else if (name === "key") fields.key = readText(scanner, "key");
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
  const time = parseTime(text);
  if (time === undefined) throw new RecordFault(`has the timestamp ${quote(text)}, which must be ${timeForms}`);
  return time;
}

function readEncoding(scanner: JsonScanner): Encoding {
  const name = readText(scanner, "encoding");
  const encoding = encodings.find((known) => known === name);
  if (!encoding) throw new RecordFault(`has the encoding ${quote(String(name))}; use ${encodings.join(", ")}`);
  return encoding;
}

function recordOf(fields: Fields, requested: Encoding): RoutedRecord {
  const { key = null, value, headers = [], timestamp, partition, encoding = requested } = fields;
  if (!value) throw new RecordFault('has no value; a tombstone is "value": null');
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
