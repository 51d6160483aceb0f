import { isUtf8 } from "node:buffer";
import { JsonFault, JsonScanner } from "../../shared/text/json-scanner.ts";
import { compacted } from "../json-text.ts";
import { UserError } from "../user-error.ts";
import { charsetOf, refuseStrangers, signatureBytes, undecodable, utf8 } from "./charset.ts";
import { atLine, filled, type Item, itemBytesMax } from "./item.ts";

/** A fault this near the end of a block may only be a token that was cut, such as a `\u` escape. */
const cutTokenBytesMax = 5;

/** Where the reader is: outside any array, or in one, after its `[`, a comma or an element. */
type Place = "outside" | "[" | "," | "element";

/**
 * The elements of a JSON array, or values that follow one another, however they are laid out. It holds one value at a
 * time, and gives its source text without the white space.
 */
export async function* readJsonValues(source: AsyncIterable<Buffer>): AsyncGenerator<Item[], void> {
  let rest: Buffer = Buffer.alloc(0);
  let line = 1;
  let place: Place = "outside";

  const lineAfter = (bytes: number) => line + countNewlines(rest.subarray(0, bytes));
  function pass(bytes: number, to: Place): void {
    [line, rest, place] = [lineAfter(bytes), rest.subarray(bytes), to];
  }

  /** Undefined if the value may go on in the next block. */
  function valueLength(ended: boolean): number | undefined {
    const scanner = new JsonScanner(rest);
    try {
      const isBare = scanner.nextKind() === "other";
      scanner.skipValue();
      return ended || !isBare || scanner.position < rest.length ? scanner.position : undefined;
    } catch (error) {
      if (!(error instanceof JsonFault)) throw error;
      if (!ended && error.position + cutTokenBytesMax > rest.length) return undefined;
      throw atLine(lineAfter(error.position), `it is not valid JSON: ${error.message}.`);
    }
  }

  function take(items: Item[], ended: boolean): void {
    for (;;) {
      const spaces = new JsonScanner(rest);
      const atEnd = spaces.atEnd();
      if (spaces.position > 0) pass(spaces.position, place);
      if (atEnd && ended && place !== "outside") throw atLine(line, "the input ends before its array is closed.");
      if (atEnd) return;
      const mark = rest.toString("latin1", 0, 1);
      if (place === "outside" && mark === "[") pass(1, "[");
      else if (mark === "]" && (place === "[" || place === "element")) pass(1, "outside");
      else if (place === "element" && mark === ",") pass(1, ",");
      else if (place === "element") throw atLine(line, "it is not valid JSON: expected a comma or ].");
      else {
        const length = valueLength(ended);
        if (length === undefined) return;
        const value = rest.subarray(0, length);
        if (!isUtf8(value)) throw atLine(line, undecodable(utf8, value));
        items.push({ line, content: compacted(value.toString()) });
        pass(length, place === "outside" ? place : "element");
      }
    }
  }

  for await (const block of inUtf8(source)) {
    rest = Buffer.concat([rest, block]);
    yield* filled<Item>((items) => take(items, false));
    if (rest.length > itemBytesMax) {
      const advice = "If it is an object around a list, take the list out, as with: jq -c '.items[]'";
      throw atLine(line, `the value is longer than ${itemBytesMax} bytes, which no record can hold. ${advice}`);
    }
  }
  yield* filled<Item>((items) => take(items, true));
}

function countNewlines(bytes: Buffer): number {
  let count = 0;
  for (let at = bytes.indexOf(0x0a); at !== -1; at = bytes.indexOf(0x0a, at + 1)) count++;
  return count;
}

/** Without the byte order mark. UTF-8 passes unchecked, so that a fault in it can be given a line. */
async function* inUtf8(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer, void> {
  let opening = Buffer.alloc(0);
  let convert: ((block?: Buffer) => Buffer) | undefined;
  for await (const block of source) {
    if (convert) yield convert(block);
    else opening = Buffer.concat([opening, block]);
    if (convert || opening.length < signatureBytes) continue;
    convert = converterFor(opening);
    yield convert(charsetOf(opening).rest);
  }
  yield convert ? convert() : charsetOf(opening).rest;
}

/** The last call has no block. */
function converterFor(opening: Buffer): (block?: Buffer) => Buffer {
  refuseStrangers(opening);
  const { charset } = charsetOf(opening);
  if (charset === utf8) return (block = Buffer.alloc(0)) => block;
  const decoder = new TextDecoder(charset.label, { fatal: true });
  return (block) => {
    try {
      return Buffer.from(decoder.decode(block, { stream: block !== undefined }));
    } catch {
      throw new UserError(undecodable(charset, opening));
    }
  };
}
