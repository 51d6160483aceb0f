import { isUtf8 } from "node:buffer";
import { textBytesOf } from "../../../engine/leader/record-size.ts";
import type { Encoding } from "../../../engine/records/json-record.ts";
import { LogError } from "../../../shared/errors.ts";
import type { LogRecord } from "../../../shared/kafka/record.ts";
import { limits } from "../../../shared/limits.ts";
import { textOf } from "../../../shared/text/decode.ts";
import { isJsonValue } from "../../../shared/text/json-scanner.ts";
import { responseWeightMax, weigh } from "../http/limits.ts";
import { jsonResponse } from "../http/respond.ts";

type Source = Readonly<{ topic: string; partition: number }>;

/** Lambda could not return it, so every host refuses alike. */
export const onlyForKafka = (what: string, wayOn: string) =>
  new LogError("MESSAGE_TOO_LARGE", `${what} is too large for HTTP. Read it with a Kafka client, or go on ${wayOn}`);

type Options = Readonly<{
  maxRecords: number;
  maxBytes?: number | undefined;
  /** How a reader passes over a record that is too large. By default it reads forwards. */
  wayPast?: (offset: number, source: Source | undefined) => string;
}>;

const forwards = (offset: number) => `from offset ${offset + 1}`;

/** The records of one JSON response. It takes the first whatever its size, and never outgrows Lambda's limit. */
export class RecordList {
  readonly #encoding: Encoding;
  readonly #recordsMax: number;
  readonly #bytesMax: number;
  readonly #wayPast: NonNullable<Options["wayPast"]>;
  readonly #texts: string[] = [];
  #bytes = 0;
  /** Unknown while the list would fit even if every byte needed an escape, which spares most fetches the weighing. */
  #weight: number | undefined;

  constructor(encoding: Encoding, { maxRecords, maxBytes = responseWeightMax, wayPast = forwards }: Options) {
    this.#encoding = encoding;
    this.#recordsMax = maxRecords;
    this.#bytesMax = maxBytes;
    this.#wayPast = wayPast;
  }

  get count(): number {
    return this.#texts.length;
  }

  /** False, with nothing added, when there is no room for the record. */
  add(record: LogRecord, source?: Source): boolean {
    if (this.count >= this.#recordsMax) return false;
    if (textBytesOf(record) > limits.recordTextBytesMax) {
      if (this.count > 0) return false;
      const where = source ? ` of ${source.topic}-${source.partition}` : "";
      throw onlyForKafka(`The record at offset ${record.offset}${where}`, this.#wayPast(record.offset, source));
    }
    const text = render(record, this.#encoding, source);
    const bytes = this.#bytes + Buffer.byteLength(text) + 1;
    if (this.count > 0 && bytes > this.#bytesMax) return false;
    if (2 * bytes > responseWeightMax) {
      const weight = (this.#weight ?? weigh(this.#texts.join())) + weigh(text);
      if (this.count > 0 && weight > responseWeightMax) return false;
      this.#weight = weight;
    }
    this.#bytes = bytes;
    this.#texts.push(text);
    return true;
  }

  /** For records that were added newest first. */
  reverse(): void {
    this.#texts.reverse();
  }

  /** `{"records": [...], ...fields}`. */
  toResponse(fields: object): Response {
    const rest = JSON.stringify(fields).slice(1);
    return jsonResponse(`{"records":[${this.#texts.join()}]${rest === "}" ? "" : ","}${rest}`);
  }
}

function render(record: LogRecord, encoding: Encoding, source: Source | undefined): string {
  const from = source ? `"topic":${JSON.stringify(source.topic)},"partition":${source.partition},` : "";
  const start = `{${from}"offset":${record.offset},"timestamp":${record.timestamp},`;
  if (encoding === "base64") return `${start}${contentOf(record, base64, base64)}}`;
  if (fits(record, encoding)) {
    const text = `${start}${contentOf(record, quoted, encoding === "json" ? textOf : quoted)}}`;
    // No character weighs more than three bytes, so a short text needs no weighing.
    if (3 * text.length < responseWeightMax || weigh(text) <= responseWeightMax) return text;
  }
  return `${start}${contentOf(record, base64, base64)},"encoding":"base64"}`;
}

function fits({ key, value, headers }: LogRecord, encoding: Encoding): boolean {
  const isText = (bytes: Uint8Array | null) => bytes === null || isUtf8(bytes);
  if (!isText(key) || !isText(value) || !headers.every((header) => isText(header.value))) return false;
  return encoding !== "json" || value === null || isJsonValue(value);
}

type Show = (bytes: Uint8Array) => string;

const quoted: Show = (bytes) => JSON.stringify(textOf(bytes));
const base64: Show = (bytes) => `"${Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64")}"`;

function contentOf({ key, value, headers }: LogRecord, showText: Show, showValue: Show): string {
  const pairs = headers.map(
    (header) => `{"key":${JSON.stringify(header.key)},"value":${header.value && showText(header.value)}}`,
  );
  return `"key":${key && showText(key)},"value":${value && showValue(value)},"headers":[${pairs.join()}]`;
}
