import { isUtf8 } from "node:buffer";
import { limits } from "../../shared/limits.ts";
import { UserError } from "../user-error.ts";

/** Room for the largest record with every byte escaped. It bounds what input without line breaks can take up. */
const lineBytesMax = 6 * limits.recordBytesMax + 1024;
const signatureBytes = 4;
const loneSurrogate = /\p{Surrogate}/u;

type Charset = Readonly<{
  name: string;
  bom: Buffer;
  newline: Buffer;
  /** Undefined if the bytes are not valid. */
  decode(bytes: Buffer): string | undefined;
}>;

const utf8: Charset = {
  name: "UTF-8",
  bom: Buffer.from("efbbbf", "hex"),
  newline: Buffer.from("\n"),
  decode: (bytes) => (isUtf8(bytes) ? bytes.toString() : undefined),
};

const utf16 = (bom: string, newline: string, toLittleEndian: (bytes: Buffer) => Buffer): Charset => ({
  name: "UTF-16",
  bom: Buffer.from(bom, "hex"),
  newline: Buffer.from(newline, "hex"),
  decode(bytes) {
    const text = bytes.length % 2 === 0 ? toLittleEndian(bytes).toString("utf16le") : undefined;
    return text === undefined || loneSurrogate.test(text) ? undefined : text;
  },
});

const charsets = [
  utf8,
  utf16("fffe", "0a00", (bytes) => bytes),
  utf16("feff", "000a", (bytes) => Buffer.from(bytes).swap16()),
];

/** How input that is not text in one of the charsets begins, in hex. */
const strangers: readonly (readonly [RegExp, string])[] = [
  [/^1f8b/, "the input is gzip. Pipe it through zcat."],
  [/^(fffe0000|0000feff)/, "the input is UTF-32. Convert it with: iconv -f UTF-32 -t UTF-8"],
  [
    /^((?!00)..00){2}/,
    "the input looks like UTF-16 with no byte order mark. Convert it with: iconv -f UTF-16LE -t UTF-8",
  ],
  [
    /^(00(?!00)..){2}/,
    "the input looks like UTF-16 with no byte order mark. Convert it with: iconv -f UTF-16BE -t UTF-8",
  ],
];

export const atLine = (line: number, fault: string): UserError => new UserError(`line ${line}: ${fault}`);

/** The lines of a stream, as many at a time as have come. At a line that cannot be read it throws, after those before. */
export async function* readLines(source: AsyncIterable<Buffer>): AsyncGenerator<string[], void> {
  let rest: Buffer = Buffer.alloc(0);
  let charset: Charset | undefined;
  let linesRead = 0;

  function* take(ended: boolean): Generator<string[], void> {
    if (!charset) {
      // A short first line that someone typed must not wait for a second.
      if (!ended && rest.length < signatureBytes && !(rest.includes(0x0a) && isUtf8(rest))) return;
      ({ charset, rest } = recognise(rest));
    }
    const lines: string[] = [];
    let start = 0;
    let fault: string | undefined;
    while (start < rest.length && !fault) {
      const found = findNewline(rest, start, charset.newline);
      if (found === -1 && !ended) break;
      const line = charset.decode(rest.subarray(start, found === -1 ? rest.length : found));
      if (line === undefined)
        fault = `it is not valid ${charset.name}. Convert the input to UTF-8, for example with iconv.`;
      else if (found === -1 && linesRead + lines.length === 0 && /\r./s.test(line)) fault = bareReturns;
      else lines.push(line.endsWith("\r") ? line.slice(0, -1) : line);
      start = found === -1 ? rest.length : found + charset.newline.length;
    }
    rest = rest.subarray(start);
    if (rest.length > lineBytesMax) fault ??= `it is longer than ${lineBytesMax} bytes, which no record can hold.`;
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

function recognise(opening: Buffer): { charset: Charset; rest: Buffer } {
  const signature = opening.toString("hex", 0, signatureBytes);
  const stranger = strangers.find(([pattern]) => pattern.test(signature));
  if (stranger) throw atLine(1, stranger[1]);
  const marked = charsets.find(({ bom }) => opening.subarray(0, bom.length).equals(bom));
  return { charset: marked ?? utf8, rest: opening.subarray(marked?.bom.length ?? 0) };
}

function findNewline(bytes: Buffer, start: number, newline: Buffer): number {
  if (newline.length === 1) return bytes.indexOf(0x0a, start);
  let found = bytes.indexOf(newline, start);
  // In UTF-16 the same two bytes can straddle two other characters.
  while (found !== -1 && (found - start) % 2 !== 0) found = bytes.indexOf(newline, found + 1);
  return found;
}
