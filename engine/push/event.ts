import type { LogRecord } from "../../shared/kafka/record.ts";
import type { HeaderBytes } from "../../shared/protocol/groups/consumer.ts";
import type { TopicPartition } from "../groups/commit.ts";
import type { PushContext } from "./ports.ts";

/** A batch for a handler, in the shape of the event that Lambda makes for Amazon MSK. */
export class KafkaEvent {
  readonly records: LogRecord[] = [];
  readonly #source: TopicPartition;
  readonly #headerBytes: HeaderBytes;
  readonly #start: string;
  readonly #texts: string[] = [];
  readonly #bytesMax: number;
  #bytes: number;

  constructor(
    { sourceArn, eventBytesMax }: Pick<PushContext, "sourceArn" | "eventBytesMax">,
    { topic, partition }: TopicPartition,
    headerBytes: HeaderBytes,
  ) {
    this.#bytesMax = eventBytesMax;
    this.#headerBytes = headerBytes;
    this.#source = { topic, partition };
    const envelope = { eventSource: "aws:kafka", eventSourceArn: sourceArn, bootstrapServers: "cairnlog" };
    this.#start = `${JSON.stringify(envelope).slice(0, -1)},"records":{${JSON.stringify(`${topic}-${partition}`)}:[`;
    this.#bytes = Buffer.byteLength(this.#start) + end.length;
  }

  /** False, with nothing added, when the record does not fit. The first is always added, and may be too large. */
  add(record: LogRecord, isAppendTime: boolean): boolean {
    const text = JSON.stringify({
      ...this.#source,
      offset: record.offset,
      timestamp: record.timestamp,
      timestampType: isAppendTime ? "LOG_APPEND_TIME" : "CREATE_TIME",
      key: base64(record.key),
      value: base64(record.value),
      headers: record.headers.map(({ key, value }) => ({ [key]: numbersOf(value, this.#headerBytes) })),
    });
    const bytes = this.#bytes + Buffer.byteLength(text) + 1;
    if (this.records.length > 0 && bytes > this.#bytesMax) return false;
    this.#bytes = bytes;
    this.#texts.push(text);
    this.records.push(record);
    return true;
  }

  /** Only a single record can be: header bytes take up to five characters each. */
  get isTooLarge(): boolean {
    return this.#bytes > this.#bytesMax;
  }

  toString(): string {
    return `${this.#start}${this.#texts.join()}${end}`;
  }
}

const end = "]}}";

const numbersOf = (bytes: Uint8Array | null, form: HeaderBytes): number[] =>
  Array.from(bytes ?? [], (byte) => (form === "signed" && byte > 127 ? byte - 256 : byte));

/** Lambda leaves out a null key or value. */
const base64 = (bytes: Uint8Array | null): string | undefined =>
  bytes ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64") : undefined;
