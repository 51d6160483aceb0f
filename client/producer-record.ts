import { partitionForKey } from "../shared/kafka/partitioner.ts";
import { limits } from "../shared/limits.ts";
import { byteLength, bytesOf, toBase64 } from "./bytes.ts";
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
  headers?: readonly Header[] | Readonly<Record<string, Data>>;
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

const loneSurrogate = /\p{Surrogate}/u;
/** Below this, a record is small however it is written. */
const compareEncodingsFromBytes = 4096;
/** The last millisecond that a `Date` can hold. */
const timestampMax = 8.64e15;

const invalid = (detail: string) => new CairnlogError("INVALID_RECORD", detail);
const isText = (data: Data) => !(data instanceof Uint8Array);
const inBase64 = (data: Data) => (data === null ? null : toBase64(bytesOf(data)));

/** `routed` sends `partition` along, for the route that takes it. */
export function encodeRecord(record: ProducerRecord, routed = false): EncodedRecord {
  const key = checked(record.key ?? null, "The key");
  const value = checked(valueData(record.value), "The value");
  const headers = headerList(record.headers);
  const timestamp = record.timestamp === undefined ? undefined : checkedTime(Number(record.timestamp));
  let contentBytes = byteLength(key) + byteLength(value);
  for (const header of headers) contentBytes += byteLength(header.key) + byteLength(header.value);

  const write = (show: (data: Data) => Data, encoding?: "base64") =>
    JSON.stringify({
      key: show(key) ?? undefined,
      value: show(value),
      headers: headers.length > 0 ? headers.map(({ key, value }) => ({ key, value: show(value) })) : undefined,
      timestamp,
      partition: routed ? record.partition : undefined,
      encoding,
    });
  const allText = isText(key) && isText(value) && headers.every((header) => isText(header.value));
  let json = allText ? write((data) => data) : undefined;
  // Escaping can make text six times as long, where base64 adds a third.
  if (json === undefined || json.length > Math.max(compareEncodingsFromBytes, (contentBytes * 4) / 3)) {
    json = write(inBase64, "base64");
  }
  const ownKey = key instanceof Uint8Array ? Uint8Array.from(key) : key;
  return { json, wireBytes: byteLength(json) + 1, contentBytes, key: ownKey, partition: record.partition };
}

/** Refuses a record that the topic would, before it can take a batch of good ones down with it. */
export function checkFits(record: EncodedRecord, topic: Topic, requestBytesMax = limits.requestBytesMax): void {
  const { contentBytes, wireBytes, partition } = record;
  const bytesMax = topic.config["max.message.bytes"];
  if (contentBytes > bytesMax || wireBytes >= requestBytesMax) {
    const detail =
      contentBytes > bytesMax
        ? `The record has ${contentBytes} bytes, and max.message.bytes is ${bytesMax}.`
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

function valueData(value: unknown): Data {
  if (value === null || typeof value === "string" || value instanceof Uint8Array) return value;
  if (value instanceof ArrayBuffer) return new Uint8Array(value);
  try {
    return stringifyJson(value);
  } catch (error) {
    throw invalid(`The value cannot be stored: ${error instanceof Error ? error.message : error}.`);
  }
}

function headerList(headers: ProducerRecord["headers"]): readonly Header[] {
  if (!headers) return [];
  const list: readonly Header[] = Array.isArray(headers)
    ? headers
    : Object.entries(headers).map(([key, value]) => ({ key, value }));
  for (const { key, value } of list) {
    if (typeof checked(key, "A header's name") !== "string") throw invalid("A header's name must be a string.");
    checked(value, `The header ${JSON.stringify(key)}`);
  }
  return list;
}

function checked(data: Data, what: string): Data {
  if (data === null || data instanceof Uint8Array) return data;
  if (typeof data !== "string") throw invalid(`${what} must be a string, a Uint8Array or null.`);
  if (loneSurrogate.test(data)) throw invalid(`${what} holds half a surrogate pair, which UTF-8 cannot store.`);
  return data;
}

function checkedTime(time: number): number {
  if (Number.isInteger(time) && time >= 0 && time <= timestampMax) return time;
  throw invalid("The timestamp must be a Date or whole milliseconds, from 1970 on.");
}
