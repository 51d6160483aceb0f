import { writeInt64 } from "../bytes.ts";
import { stringBytesMax } from "./reader.ts";
import {
  defaultOf,
  type Encodable,
  type FieldType,
  fieldsOf,
  isArrayType,
  isNullable,
  isPresent,
  type Scalar,
  type Struct,
} from "./schema.ts";

/** Longer bytes become a chunk of their own, so that fetched batches reach the socket without a copy. */
const copiedBytesMax = 1024;
const firstBlockBytes = 256;
const blockBytesMax = 64 * 1024;

type Values = Readonly<Record<string, unknown>>;

/** Writes one message as a list of chunks. A value that its field cannot hold is a bug, and throws a RangeError. */
export class Writer {
  readonly #chunks: Uint8Array[] = [];
  #block = Buffer.allocUnsafe(firstBlockBytes);
  /** The part of the block that is written but not yet among the chunks. */
  #start = 0;
  #at = 0;

  finish(): Uint8Array[] {
    this.#cut();
    return this.#chunks;
  }

  int16(value: number): void {
    this.#integer(value, 2);
  }

  int32(value: number): void {
    this.#integer(value, 4);
  }

  varint(value: number): void {
    this.#reserve(5);
    let rest = value;
    for (; rest >= 0x80; rest >>>= 7) this.#block[this.#at++] = (rest & 0x7f) | 0x80;
    this.#block[this.#at++] = rest;
  }

  struct<S extends Struct>(struct: S, values: Encodable<S>, version: number, flexible: boolean): void {
    const tagged: [tag: number, bytes: Uint8Array][] = [];
    for (const [name, field] of fieldsOf(struct)) {
      if (!isPresent(field, version)) continue;
      const given = (values as Values)[name];
      const value = given === undefined ? defaultOf(field) : given;
      if (value === null && !isNullable(field, version)) throw new RangeError(`${name} is null in version ${version}`);
      if (field.tag === undefined) {
        this.#value(field.type, value, version, flexible);
      } else if (given !== undefined) {
        // Kafka leaves out a tagged field that holds its default.
        const bytes = Writer.#alone(field.type, value, version);
        if (!bytes.equals(Writer.#alone(field.type, defaultOf(field), version))) tagged.push([field.tag, bytes]);
      }
    }
    if (!flexible) return;
    this.varint(tagged.length);
    for (const [tag, bytes] of tagged.sort(([a], [b]) => a - b)) {
      this.varint(tag);
      this.varint(bytes.length);
      this.#raw(bytes);
    }
  }

  static #alone(type: FieldType, value: unknown, version: number): Buffer {
    const writer = new Writer();
    writer.#value(type, value, version, true);
    return Buffer.concat(writer.finish());
  }

  #value(type: FieldType, value: unknown, version: number, flexible: boolean): void {
    if (value === null) {
      this.#length(-1, type === "string" ? 2 : 4, flexible);
    } else if (typeof type === "string") {
      this.#scalar(type, value, flexible);
    } else if (isArrayType(type)) {
      const elements = value as readonly unknown[];
      this.#length(elements.length, 4, flexible);
      for (const element of elements) this.#value(type[0], element, version, flexible);
    } else {
      this.struct(type, value as Encodable<Struct>, version, flexible);
    }
  }

  #scalar(type: Scalar, value: unknown, flexible: boolean): void {
    switch (type) {
      case "bool":
      case "int8":
        this.#integer(Number(value), 1);
        break;
      case "int16":
        this.int16(value as number);
        break;
      case "int32":
        this.int32(value as number);
        break;
      case "int64":
        this.#reserve(8);
        writeInt64(this.#block, this.#at, value as number);
        this.#at += 8;
        break;
      case "uuid": {
        const bytes = Buffer.from(value as string, "base64url");
        if (bytes.length !== 16) throw new RangeError(`${value} is not 16 bytes in base64url`);
        this.#raw(bytes);
        break;
      }
      case "string": {
        const length = Buffer.byteLength(value as string);
        if (length > stringBytesMax) throw new RangeError(`A string of ${length} bytes is too long for Kafka`);
        this.#length(length, 2, flexible);
        this.#reserve(length);
        this.#at += this.#block.write(value as string, this.#at);
        break;
      }
      case "bytes":
      case "records": {
        const parts = value instanceof Uint8Array ? [value] : (value as readonly Uint8Array[]);
        this.#length(sizeOf(parts), 4, flexible);
        for (const part of parts) this.#raw(part);
      }
    }
  }

  #length(length: number, width: number, flexible: boolean): void {
    if (flexible) this.varint(length + 1);
    else this.#integer(length, width);
  }

  #integer(value: number, width: number): void {
    if (!Number.isInteger(value)) throw new RangeError(`${value} is not an integer`);
    this.#reserve(width);
    this.#at = this.#block.writeIntBE(value, this.#at, width);
  }

  #raw(bytes: Uint8Array): void {
    if (bytes.length > copiedBytesMax) {
      this.#cut();
      this.#chunks.push(bytes);
      return;
    }
    this.#reserve(bytes.length);
    this.#block.set(bytes, this.#at);
    this.#at += bytes.length;
  }

  #reserve(length: number): void {
    if (this.#at + length <= this.#block.length) return;
    this.#cut();
    this.#block = Buffer.allocUnsafe(Math.max(length, Math.min(4 * this.#block.length, blockBytesMax)));
    this.#start = 0;
    this.#at = 0;
  }

  #cut(): void {
    if (this.#at > this.#start) this.#chunks.push(this.#block.subarray(this.#start, this.#at));
    this.#start = this.#at;
  }
}

export function sizeOf(chunks: readonly Uint8Array[]): number {
  return chunks.reduce((sum, chunk) => sum + chunk.length, 0);
}
