// A whole record on one line of JSON: what `consume --json` prints and `produce` reads. It is the API's own form.
import { isUtf8 } from "node:buffer";
import type { Data, Header, ProducerRecord } from "../client/producer-record.ts";
import { quote } from "../shared/errors.ts";
import type { LogRecord } from "../shared/kafka/record.ts";
import { isJsonValue, JsonFault } from "../shared/text/json-scanner.ts";
import { parseTimestamp } from "../shared/text/time.ts";
import { membersOf } from "./json-text.ts";
import { bufferOf } from "./text.ts";
import { UserError } from "./user-error.ts";

const fields = new Set(["topic", "partition", "offset", "timestamp", "key", "value", "headers", "encoding"]);
/** Source text that would not come back the same from inside a line. */
const awkwardSpace = /^\s|\s$|[\r\n]/;

/** A JSON value stands as its source text, for `jq`. Anything else is a string, and `encoding` says of what kind. */
export function recordLine(record: LogRecord & Readonly<{ topic?: string; partition?: number }>): string {
  const { topic, partition, offset, timestamp, key, value, headers } = record;
  const allText = [key, value, ...headers.map((header) => header.value)].every((bytes) => !bytes || isUtf8(bytes));
  const show = (bytes: Uint8Array | null) => bytes && bufferOf(bytes).toString(allText ? "utf8" : "base64");
  const text = show(value);
  const inline = allText && (value === null || (isJsonValue(value) && !awkwardSpace.test(text ?? "")));
  const before = JSON.stringify({ topic, partition, offset, timestamp, key: show(key) });
  const after = JSON.stringify({
    headers: headers.map((header) => ({ key: header.key, value: show(header.value) })),
    encoding: inline ? undefined : allText ? "utf8" : "base64",
  });
  return `${before.slice(0, -1)},"value":${inline ? text : JSON.stringify(text)},${after.slice(1)}`;
}

/** Whether a line has the fields that `recordLine` always writes, however a tool in between has ordered them. */
export function looksLikeRecordLine(line: string): boolean {
  try {
    const members = membersOf(line);
    return ["offset", "timestamp", "key", "value", "headers"].every((name) => members.has(name));
  } catch (error) {
    if (error instanceof JsonFault) return false;
    throw error;
  }
}

export function parseRecordLine(line: string): ProducerRecord & Readonly<{ headers: readonly Header[] }> {
  const members = membersOf(line);
  const unknown = [...members.keys()].find((name) => !fields.has(name));
  if (unknown !== undefined) {
    throw new UserError(`a record has no field ${quote(unknown)}. To store the line as it is, use --format jsonl.`);
  }
  const source = members.get("value");
  if (source === undefined) throw new UserError('the record has no "value". A tombstone\'s is null.');
  const parsed = (name: string): unknown => JSON.parse(members.get(name) ?? "null");
  const encoding = parsed("encoding") ?? "json";
  if (encoding !== "json" && encoding !== "utf8" && encoding !== "base64") {
    throw new UserError('"encoding" must be json, utf8 or base64.');
  }
  const data = (given: unknown, what: string) => dataOf(given, what, encoding === "base64");
  return {
    key: data(parsed("key"), '"key"'),
    value: encoding === "json" && source !== "null" ? source : data(parsed("value"), '"value"'),
    headers: headersOf(parsed("headers")).map(({ key, value }) => ({ key, value: data(value, "a header's value") })),
    timestamp: timestampOf(parsed("timestamp")),
    partition: partitionOf(parsed("partition")),
  };
}

function dataOf(given: unknown, what: string, inBase64: boolean): Data {
  if (given === null) return null;
  if (typeof given !== "string") throw new UserError(`${what} must be a string or null.`);
  if (!inBase64) return given;
  const bytes = Buffer.from(given, "base64");
  // Node skips what it cannot read, so only the way back shows that all of it was base64.
  if (bytes.toString("base64").replace(/=+$/, "") === given.replace(/=+$/, "")) return bytes;
  throw new UserError(`${what} is not base64.`);
}

function headersOf(given: unknown): readonly Readonly<{ key: string; value: unknown }>[] {
  if (given === null) return [];
  if (typeof given === "object" && !Array.isArray(given)) {
    return Object.entries(given).map(([key, value]) => ({ key, value }));
  }
  if (Array.isArray(given) && given.every((header) => typeof header?.key === "string")) return given;
  throw new UserError('"headers" must be an object, or a list of {"key", "value"}.');
}

function timestampOf(given: unknown): number | undefined {
  // Kafka's -1 means that there is none.
  if (given === null || given === -1) return undefined;
  const time = typeof given === "string" ? parseTimestamp(given) : given;
  if (typeof time === "number") return time;
  throw new UserError('"timestamp" must be milliseconds, or an ISO 8601 time with a zone.');
}

function partitionOf(given: unknown): number | undefined {
  if (given === null) return undefined;
  if (typeof given === "number" && Number.isSafeInteger(given) && given >= 0) return given;
  throw new UserError('"partition" must be a whole number.');
}
