import { bytesOf, fromBase64, textOf } from "./bytes.ts";
import { check, text as string } from "./checks.ts";
import { type NumberParser, parseJson } from "./json.ts";
import type { TopicPartition, WireRecord } from "./types.ts";

/** A record as the log holds it, in bytes. Only its methods decode, so a bad record cannot stop a consumer. */
export class ConsumedRecord {
  readonly topic: string;
  readonly partition: number;
  readonly offset: number;
  readonly timestamp: number;
  readonly key: Uint8Array | null;
  /** Null is a tombstone. */
  readonly value: Uint8Array | null;
  readonly headers: readonly Readonly<{ key: string; value: Uint8Array | null }>[];

  constructor({ topic, partition }: TopicPartition, wire: WireRecord) {
    const decode = wire.encoding === "base64" ? fromBase64 : bytesOf;
    const bytes = (text: string | null) => (text === null ? null : decode(text));
    this.topic = topic;
    this.partition = partition;
    this.offset = wire.offset;
    this.timestamp = wire.timestamp;
    this.key = bytes(wire.key);
    this.value = bytes(wire.value);
    this.headers = wire.headers.map(({ key, value }) => ({ key, value: bytes(value) }));
  }

  keyText(): string | null {
    return this.key && textOf(this.key);
  }

  /** The value, exactly as it was produced. Throws if it is not UTF-8. */
  text(): string | null {
    return this.value && textOf(this.value);
  }

  /** The value, parsed. Whole numbers past 2^53 become `bigint`s, unless `parseNumber` reads every number. */
  json<T = unknown>(parseNumber?: NumberParser): T {
    return parseJson(this.text() ?? "null", parseNumber) as T;
  }

  /** The text of the last header of that name. */
  header(name: string): string | null | undefined {
    check("name", name, string);
    const value = this.headers.findLast(({ key }) => key === name)?.value;
    return value && textOf(value);
  }
}
