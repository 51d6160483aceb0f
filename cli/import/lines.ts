import { isUtf8 } from "node:buffer";
import { type Charset, charsetOf, refuseStrangers, signatureBytes, undecodable } from "./charset.ts";
import { atLine, type Item, itemBytesMax } from "./item.ts";

export async function* readLineItems(source: AsyncIterable<Buffer>): AsyncGenerator<Item[], void> {
  let line = 0;
  for await (const lines of readLines(source)) yield lines.map((content) => ({ line: ++line, content }));
}

/**
 * The lines of a stream, as many at a time as have come. At a line that cannot be read it throws, after those before.
 * With `atReturns` a carriage return alone ends a line too, as in a spreadsheet saved for the old Mac OS.
 */
export async function* readLines(source: AsyncIterable<Buffer>, atReturns = false): AsyncGenerator<string[], void> {
  let rest: Buffer = Buffer.alloc(0);
  let charset: Charset | undefined;
  let linesRead = 0;

  function* take(ended: boolean): Generator<string[], void> {
    if (!charset) {
      // A short first line that someone typed must not wait for a second.
      if (!ended && rest.length < signatureBytes && !(rest.includes(0x0a) && isUtf8(rest))) return;
      refuseStrangers(rest);
      ({ charset, rest } = charsetOf(rest));
    }
    const lines: string[] = [];
    let start = 0;
    let fault: string | undefined;
    while (start < rest.length && !fault) {
      const found = findNewline(rest, start, charset.newline);
      if (found === -1 && !ended) break;
      const line = charset.decode(rest.subarray(start, found === -1 ? rest.length : found));
      if (line === undefined) fault = undecodable(charset, rest);
      else if (atReturns) for (const part of line.replace(/\r$/, "").split("\r")) lines.push(part);
      else if (found === -1 && linesRead + lines.length === 0 && /\r./s.test(line)) fault = bareReturns;
      else lines.push(line.endsWith("\r") ? line.slice(0, -1) : line);
      start = found === -1 ? rest.length : found + charset.newline.length;
    }
    rest = rest.subarray(start);
    if (rest.length > itemBytesMax && linesRead === 0 && rest.includes("\r")) fault ??= bareReturns;
    if (rest.length > itemBytesMax) fault ??= `it is longer than ${itemBytesMax} bytes, which no record can hold.`;
    linesRead += lines.length;
    if (lines.length > 0) yield lines;
    if (fault) throw atLine(linesRead + 1, fault);
  }

  for await (const bytes of source) {
    rest = rest.length === 0 ? bytes : Buffer.concat([rest, bytes]);
    yield* take(false);
  }
  yield* take(true);
}

const bareReturns = "its lines end in carriage returns alone. Convert them with: tr '\\r' '\\n'";

function findNewline(bytes: Buffer, start: number, newline: Buffer): number {
  if (newline.length === 1) return bytes.indexOf(0x0a, start);
  let found = bytes.indexOf(newline, start);
  // In UTF-16 the same two bytes can straddle two other characters.
  while (found !== -1 && (found - start) % 2 !== 0) found = bytes.indexOf(newline, found + 1);
  return found;
}
