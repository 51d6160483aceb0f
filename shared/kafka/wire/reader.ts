import { plainView, readInt64 } from "../bytes.ts";
import {
  type Decoded,
  defaultOf,
  type FieldType,
  fieldsOf,
  isArrayType,
  isNullable,
  isPresent,
  type Scalar,
  type Struct,
} from "./schema.ts";

/** The bytes are not the message that they claim to be. */
export class MalformedMessage extends Error {
  override readonly name = "MalformedMessage";
}

/**
 * Array elements in one message. An element can take two bytes on the wire and a hundred times that on the heap, so
 * the frame's size alone is no bound. This leaves room for a request that names 100,000 partitions.
 */
export const elementsMax = 250_000;
export const stringBytesMax = 0x7fff;

/** Reads one message. Every length is checked against the bytes that remain before anything is allocated for it. */
export class Reader {
  readonly #bytes: Buffer;
  #at = 0;
  #end: number;
  #elements = 0;
  /** The field being read, for errors. */
  #field = "header";

  constructor(bytes: Uint8Array) {
    this.#bytes = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    this.#end = bytes.length;
  }

  /** How many array elements have been read, which is what the result's size on the heap follows. */
  get elements(): number {
    return this.#elements;
  }

  int16(): number {
    return this.#bytes.readInt16BE(this.#advance(2));
  }

  int32(): number {
    return this.#bytes.readInt32BE(this.#advance(4));
  }

  struct<S extends Struct>(struct: S, version: number, flexible: boolean): Decoded<S> {
    const fields = fieldsOf(struct);
    const result: Record<string, unknown> = {};
    for (const [name, field] of fields) {
      this.#field = name;
      result[name] =
        field.tag === undefined && isPresent(field, version)
          ? this.#value(field.type, isNullable(field, version), version, flexible)
          : defaultOf(field);
    }
    if (flexible) this.taggedFields(struct, version, result);
    return result as Decoded<S>;
  }

  /** Reads the tags that `struct` knows into `result`, and skips the others. */
  taggedFields(struct: Struct = {}, version = 0, result: Record<string, unknown> = {}): void {
    this.#field = "tagged fields";
    for (let left = this.#count(this.#varint()); left > 0; left--) {
      const tag = this.#varint();
      const start = this.#advance(this.#varint());
      const known = fieldsOf(struct).find(([, field]) => field.tag === tag && isPresent(field, version));
      if (!known) continue;
      const [name, field] = known;
      const [next, end] = [this.#at, this.#end];
      [this.#at, this.#end] = [start, next];
      result[name] = this.#value(field.type, isNullable(field, version), version, true);
      [this.#at, this.#end] = [next, end];
    }
  }

  #value(type: FieldType, nullable: boolean, version: number, flexible: boolean): unknown {
    if (typeof type === "string") return this.#scalar(type, nullable, flexible);
    if (!isArrayType(type)) return this.struct(type, version, flexible);
    const length = flexible ? this.#varint() - 1 : this.int32();
    if (length < 0) return this.#null(length, nullable);
    const elements: unknown[] = [];
    for (let left = this.#count(length); left > 0; left--)
      elements.push(this.#value(type[0], false, version, flexible));
    return elements;
  }

  #scalar(type: Scalar, nullable: boolean, flexible: boolean): unknown {
    switch (type) {
      case "bool":
        return this.#bytes.readInt8(this.#advance(1)) !== 0;
      case "int8":
        return this.#bytes.readInt8(this.#advance(1));
      case "int16":
        return this.int16();
      case "int32":
        return this.int32();
      case "int64": {
        const value = readInt64(this.#bytes, this.#advance(8));
        return Math.max(Number.MIN_SAFE_INTEGER, Math.min(value, Number.MAX_SAFE_INTEGER));
      }
      case "uuid":
        return this.#bytes.toString("base64url", this.#advance(16), this.#at);
      case "string": {
        const length = flexible ? this.#varint() - 1 : this.int16();
        if (length < 0) return this.#null(length, nullable);
        if (length > stringBytesMax) this.#fail(`a string of ${length} bytes is over the limit of ${stringBytesMax}`);
        return this.#bytes.toString("utf8", this.#advance(length), this.#at);
      }
      case "bytes":
      case "records": {
        const length = flexible ? this.#varint() - 1 : this.int32();
        if (length < 0) return this.#null(length, nullable);
        return plainView(this.#bytes).subarray(this.#advance(length), this.#at);
      }
    }
  }

  #varint(): number {
    let value = 0;
    for (let shift = 0; shift < 35; shift += 7) {
      const byte = this.#bytes.readUInt8(this.#advance(1));
      value += (byte & 0x7f) * 2 ** shift;
      if (byte < 0x80) return value;
    }
    return this.#fail("a varint is longer than five bytes");
  }

  #null(length: number, nullable: boolean): null {
    return nullable && length === -1 ? null : this.#fail(`its length is ${length}`);
  }

  /** Admits `count` more elements, each of which takes at least a byte. */
  #count(count: number): number {
    const remaining = this.#end - this.#at;
    if (count > remaining) this.#fail(`${count} elements cannot fit in the ${remaining} bytes that remain`);
    this.#elements += count;
    if (this.#elements > elementsMax) this.#fail(`the message has more than ${elementsMax} elements`);
    return count;
  }

  /** Steps over `length` bytes, and returns where they start. */
  #advance(length: number): number {
    const start = this.#at;
    if (length > this.#end - start) this.#fail(`it needs ${length} bytes and ${this.#end - start} remain`);
    this.#at += length;
    return start;
  }

  #fail(reason: string): never {
    throw new MalformedMessage(`Cannot read ${this.#field} at byte ${this.#at}: ${reason}`);
  }
}
