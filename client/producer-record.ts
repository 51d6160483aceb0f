import { partitionForKey } from "../shared/kafka/partitioner.ts";
import { limits } from "../shared/limits.ts";
import { byteLength, bytesOf, loneSurrogate, toBase64 } from "./bytes.ts";
import { described, isDate, isObject, kindOf, natural } from "./checks.ts";
import { CairnlogError } from "./errors.ts";
import { stringifyJson } from "./json.ts";
import type { Topic } from "./types.ts";

/** Text is stored as UTF-8. */
export type Data = string | Uint8Array | null;

export type Header = Readonly<{ key: string; value: Data }>;

export type ProducerRecord = Readonly<{
  key?: Data;
  /** A string or bytes are stored as they are, `null` is a tombstone, and anything else is stored as JSON. */
  value: unknown;
  /** A list keeps order and repeats. */
  headers?: readonly Header[] | Readonly<Record<string, Data>> | ReadonlyMap<string, Data>;
  /** By default, when the server receives it. */
  timestamp?: number | Date;
  /** By default the key decides. */
  partition?: number;
}>;

/** A record as it will be sent. Later changes to the caller's objects do not reach it, so a retry sends the same. */
export type EncodedRecord = Readonly<{
  json: string;
  /** Of `json`, with the comma after it. */
  wireBytes: number;
  /** What `max.message.bytes` counts. */
  contentBytes: number;
  key: Data;
  partition: number | undefined;
}>;

const fields = ["key", "value", "headers", "timestamp", "partition"];
/** So that a record that was read can be sent on as it is. */
const fieldsOnceRead = [...fields, "topic", "offset"];
/** Below this, a record is small however it is written. */
const compareEncodingsFromBytes = 4096;
/** The last millisecond that a `Date` can hold. */
const timestampMax = 8.64e15;

const invalid = (detail: string) => new CairnlogError("INVALID_RECORD", detail);
const isText = (data: Data) => !(data instanceof Uint8Array);
const inBase64 = (data: Data) => (data === null ? null : toBase64(bytesOf(data)));

/** `routed` sends `partition` along, for the route that takes it. */
export function encodeRecord(record: ProducerRecord, routed = false): EncodedRecord {
  checkFields(record);
  const key = dataOf(record.key ?? null, "The key");
  const value = valueData(record.value);
  const headers = headerList(record.headers);
  const timestamp = timestampOf(record.timestamp);
  const partition = record.partition ?? undefined;
  if (partition !== undefined && !natural.test(partition)) {
    throw invalid(`The partition must be ${natural.expected}, not ${described(partition)}.`);
  }
  let contentBytes = byteLength(key) + byteLength(value);
  for (const header of headers) contentBytes += byteLength(header.key) + byteLength(header.value);

  const write = (show: (data: Data) => Data, encoding?: "base64") =>
    JSON.stringify({
      key: show(key) ?? undefined,
      value: show(value),
      headers: headers.length > 0 ? headers.map(({ key, value }) => ({ key, value: show(value) })) : undefined,
      timestamp,
      partition: routed ? partition : undefined,
      encoding,
    });
  const allText = isText(key) && isText(value) && headers.every((header) => isText(header.value));
  let json = allText ? write((data) => data) : undefined;
  // Escaping can make text six times as long, where base64 adds a third.
  if (json === undefined || json.length > Math.max(compareEncodingsFromBytes, (contentBytes * 4) / 3)) {
    json = write(inBase64, "base64");
  }
  const ownKey = key instanceof Uint8Array ? Uint8Array.from(key) : key;
  return { json, wireBytes: byteLength(json) + 1, contentBytes, key: ownKey, partition };
}

/** Refuses a record that the topic would, before it can take a batch of good ones down with it. */
export function checkFits(record: EncodedRecord, topic: Topic, requestBytesMax = limits.requestBytesMax): void {
  const { contentBytes, wireBytes, partition } = record;
  // A Kafka client may have raised the topic's limit past what HTTP takes.
  const bytesMax = Math.min(topic.config["max.message.bytes"], limits.recordBytesMax);
  const limit = bytesMax === topic.config["max.message.bytes"] ? "max.message.bytes" : "the limit over HTTP";
  if (contentBytes > bytesMax || wireBytes >= requestBytesMax) {
    const detail =
      contentBytes > bytesMax
        ? `The record has ${contentBytes} bytes, and ${limit} is ${bytesMax}.`
        : `The record takes ${wireBytes} bytes in JSON, and a request may have ${requestBytesMax}.`;
    throw new CairnlogError("MESSAGE_TOO_LARGE", detail);
  }
  if (record.key === null && topic.config["cleanup.policy"] !== "delete") {
    throw invalid("The record has no key, which a compacted topic needs.");
  }
  if (partition !== undefined && !topic.partitions[partition]) throw unknownPartition(topic, partition);
}

export function unknownPartition({ name, partitions }: Topic, partition: number): CairnlogError {
  const detail = `Topic ${name} has no partition ${partition}; its last is ${partitions.length - 1}.`;
  return new CairnlogError("UNKNOWN_TOPIC_OR_PARTITION", detail);
}

/** Undefined for a record that may go anywhere. */
export function partitionFor({ key, partition }: EncodedRecord, partitionCount: number): number | undefined {
  return partition ?? (key === null ? undefined : partitionForKey(bytesOf(key), partitionCount));
}

function checkFields(record: unknown): void {
  if (!isObject(record)) throw invalid(`A record must be an object such as { value }, not ${described(record)}.`);
  const known = "offset" in record ? fieldsOnceRead : fields;
  const unknown = Object.keys(record).find((name) => !known.includes(name) && record[name] !== undefined);
  if (unknown !== undefined) throw invalid(`A record has no field ${unknown}. It takes ${fields.join(", ")}.`);
}

/** Arrays of wider numbers are left out, since their bytes depend on the machine. */
function bytesIn(data: unknown): Uint8Array | undefined {
  if (data instanceof Uint8Array) return data;
  const kind = kindOf(data);
  if (kind === "ArrayBuffer") return new Uint8Array(data as ArrayBuffer);
  if (!ArrayBuffer.isView(data) || (kind !== "Uint8Array" && kind !== "DataView")) return undefined;
  return new Uint8Array(data.buffer, data.byteOffset, data.byteLength);
}

export function dataOf(data: unknown, what: string): Data {
  if (data === null) return null;
  if (typeof data === "string") {
    if (loneSurrogate.test(data)) throw invalid(`${what} holds half a surrogate pair, which UTF-8 cannot store.`);
    return data;
  }
  const bytes = bytesIn(data);
  if (bytes) return bytes;
  throw invalid(`${what} must be a string, a Uint8Array or null, not ${described(data)}.`);
}

function valueData(value: unknown): Data {
  if (value === null || typeof value === "string") return dataOf(value, "The value");
  try {
    return bytesIn(value) ?? stringifyJson(value);
  } catch (error) {
    throw invalid(`The value cannot be stored: ${error instanceof Error ? error.message : error}.`);
  }
}

function headerList(headers: unknown): readonly Header[] {
  if (headers === undefined || headers === null) return [];
  if (typeof headers === "object" && Symbol.iterator in headers)
    return Array.from(headers as Iterable<unknown>, headerOf);
  if (isObject(headers)) return Object.entries(headers).map(headerOf);
  throw invalid(`The headers must be an array, an object or a Map, not ${described(headers)}.`);
}

/** From `{ key, value }`, or from a pair as a `Map` gives it. */
function headerOf(entry: unknown): Header {
  const [key, value]: unknown[] = isObject(entry)
    ? [entry.key, entry.value]
    : Array.isArray(entry) && entry.length === 2
      ? entry
      : [];
  if (typeof key !== "string") throw invalid("A header must be { key, value } or a pair, and its name a string.");
  dataOf(key, "A header's name");
  return { key, value: dataOf(value, `The header ${JSON.stringify(key)}`) };
}

/** Other Kafka clients give a timestamp as a `bigint` or as a string of digits. */
function timestampOf(given: unknown): number | undefined {
  if (given === undefined || given === null) return undefined;
  const isDigits = typeof given === "bigint" || (typeof given === "string" && /^\d+$/.test(given));
  const time = typeof given === "number" || isDigits || isDate(given) ? Number(given) : Number.NaN;
  if (Number.isInteger(time) && time >= 0 && time <= timestampMax) return time;
  throw invalid(`The timestamp must be a Date or whole milliseconds, from 1970 on, not ${described(given)}.`);
}
