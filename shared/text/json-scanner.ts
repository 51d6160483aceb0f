import { limits } from "../limits.ts";
import { textOf } from "./decode.ts";

export class JsonFault extends Error {
  override readonly name = "JsonFault";
  readonly position: number;

  constructor(message: string, position: number) {
    super(message);
    this.position = position;
  }
}

const code = (character: string) => character.charCodeAt(0);
const quoteMark = code('"');
const backslash = code("\\");
const comma = code(",");
const colon = code(":");
const openBrace = code("{");
const closeBrace = code("}");
const openBracket = code("[");
const closeBracket = code("]");
const space = code(" ");
const end = -1;

const isDigit = (byte: number) => byte >= 0x30 && byte <= 0x39;
const simpleEscapes = new Set(Buffer.from('"\\/bfnrt'));

export type JsonKind = "object" | "array" | "string" | "null" | "other";

/**
 * Walks JSON in UTF-8 bytes without building values, so that a value's source text can be kept as it was sent.
 * It accepts exactly what `JSON.parse` does, up to the depth limit. Faults are thrown as `JsonFault`.
 */
export class JsonScanner {
  readonly #bytes: Uint8Array;
  position = 0;
  /** How many values have been skipped, nested ones included. */
  skipped = 0;

  constructor(bytes: Uint8Array) {
    this.#bytes = bytes;
  }

  atEnd(): boolean {
    return this.#peek() === end;
  }

  expectEnd(): void {
    if (!this.atEnd()) throw this.#fault("the end");
  }

  /** What comes next, going by its first character. */
  nextKind(): JsonKind {
    const byte = this.#peek();
    if (byte === quoteMark) return "string";
    if (byte === openBrace) return "object";
    if (byte === openBracket) return "array";
    return byte === 0x6e ? "null" : "other";
  }

  /** The next value's source text, as a view. */
  readSource(): Uint8Array {
    this.#peek();
    const start = this.position;
    this.skipValue();
    return new Uint8Array(this.#bytes.buffer, this.#bytes.byteOffset + start, this.position - start);
  }

  readString(): string {
    if (this.#peek() !== quoteMark) throw this.#fault("a string in double quotes");
    const start = this.position;
    return this.#skipString()
      ? JSON.parse(textOf(this.#bytes, start, this.position))
      : textOf(this.#bytes, start + 1, this.position - 1);
  }

  /** The name of the next object's first member, leaving the position where it is. */
  firstName(): string | undefined {
    const start = this.position;
    const name = this.#open(openBrace, closeBrace) ? this.readString() : undefined;
    this.position = start;
    return name;
  }

  /** Steps through an object. `readMember` must consume each member's value. */
  readObject(readMember: (name: string) => void): void {
    if (!this.#open(openBrace, closeBrace)) return;
    do {
      const name = this.readString();
      this.#expect(colon);
      readMember(name);
    } while (this.#continues(closeBrace));
  }

  /** Steps through an array. `readElement` must consume each element. */
  readArray(readElement: () => void): void {
    if (!this.#open(openBracket, closeBracket)) return;
    do readElement();
    while (this.#continues(closeBracket));
  }

  skipValue(depth = 0): void {
    this.skipped++;
    const byte = this.#peek();
    if (byte === quoteMark) this.#skipString();
    else if (byte === openBrace || byte === openBracket) this.#skipContainer(byte === openBrace, depth + 1);
    else if (byte === 0x74) this.#skipWord("true");
    else if (byte === 0x66) this.#skipWord("false");
    else if (byte === 0x6e) this.#skipWord("null");
    else if (byte === 0x2d || isDigit(byte)) this.#skipNumber();
    else throw this.#fault("a value");
  }

  #skipContainer(isObject: boolean, depth: number): void {
    if (depth > limits.jsonDepthMax) {
      throw new JsonFault(`it is nested past the depth limit of ${limits.jsonDepthMax}`, this.position);
    }
    const close = isObject ? closeBrace : closeBracket;
    if (!this.#open(isObject ? openBrace : openBracket, close)) return;
    do {
      if (isObject) {
        if (this.#peek() !== quoteMark) throw this.#fault("a string in double quotes");
        this.#skipString();
        this.#expect(colon);
      }
      this.skipValue(depth);
    } while (this.#continues(close));
  }

  /** Returns whether the string has an escape in it. */
  #skipString(): boolean {
    const bytes = this.#bytes;
    let at = this.position + 1;
    let escaped = false;
    for (;;) {
      const byte = bytes[at++] ?? end;
      if (byte === quoteMark) break;
      if (byte === backslash) {
        escaped = true;
        at = this.#afterEscape(at);
      } else if (byte < space) {
        this.position = at - 1;
        throw this.#fault("the string's closing quote or an escape");
      }
    }
    this.position = at;
    return escaped;
  }

  #afterEscape(at: number): number {
    if (simpleEscapes.has(this.#bytes[at] ?? end)) return at + 1;
    if (/^u[0-9a-fA-F]{4}$/.test(textOf(this.#bytes, at, at + 5))) return at + 5;
    this.position = at;
    throw this.#fault("an escape such as \\n or \\u00e9");
  }

  #skipNumber(): void {
    this.#take(0x2d);
    if (!this.#take(0x30)) this.#skipDigits();
    if (this.#take(0x2e)) this.#skipDigits();
    if (this.#take(0x65) || this.#take(0x45)) {
      if (!this.#take(0x2b)) this.#take(0x2d);
      this.#skipDigits();
    }
  }

  #skipDigits(): void {
    const start = this.position;
    while (isDigit(this.#bytes[this.position] ?? end)) this.position++;
    if (this.position === start) throw this.#fault("a digit");
  }

  #skipWord(word: string): void {
    for (let index = 0; index < word.length; index++) {
      if (!this.#take(word.charCodeAt(index))) throw this.#fault(word);
    }
  }

  /** Enters an object or array. Returns false, having left it again, if it is empty. */
  #open(open: number, close: number): boolean {
    this.#expect(open);
    this.#peek();
    return !this.#take(close);
  }

  #continues(close: number): boolean {
    this.#peek();
    if (this.#take(comma)) return true;
    if (this.#take(close)) return false;
    throw this.#fault(`a comma or ${String.fromCharCode(close)}`);
  }

  #expect(byte: number): void {
    this.#peek();
    if (!this.#take(byte)) throw this.#fault(String.fromCharCode(byte));
  }

  #take(byte: number): boolean {
    if (this.#bytes[this.position] !== byte) return false;
    this.position++;
    return true;
  }

  /** Moves past white space, and returns the byte after it. */
  #peek(): number {
    for (;;) {
      const byte = this.#bytes[this.position] ?? end;
      if (byte !== space && byte !== 0x0a && byte !== 0x0d && byte !== 0x09) return byte;
      this.position++;
    }
  }

  #fault(expected: string): JsonFault {
    const [found] = textOf(this.#bytes, this.position, this.position + 4);
    return new JsonFault(`expected ${expected} but found ${found ? JSON.stringify(found) : "the end"}`, this.position);
  }
}

/** Whether UTF-8 bytes are one JSON value other than `null`. */
export function isJsonValue(bytes: Uint8Array): boolean {
  const scanner = new JsonScanner(bytes);
  try {
    if (scanner.nextKind() === "null") return false;
    scanner.skipValue();
    return scanner.atEnd();
  } catch (error) {
    if (error instanceof JsonFault) return false;
    throw error;
  }
}
