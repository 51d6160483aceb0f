// What kind of text an input is, or why it is none.
import { isUtf8 } from "node:buffer";
import { atLine } from "./item.ts";

export const signatureBytes = 4;
const loneSurrogate = /\p{Surrogate}/u;

export type Charset = Readonly<{
  name: string;
  /** As `TextDecoder` knows it. */
  label: string;
  bom: Buffer;
  newline: Buffer;
  /** Undefined if the bytes are not valid. */
  decode(bytes: Buffer): string | undefined;
}>;

export const utf8: Charset = {
  name: "UTF-8",
  label: "utf-8",
  bom: Buffer.from("efbbbf", "hex"),
  newline: Buffer.from("\n"),
  decode: (bytes) => (isUtf8(bytes) ? bytes.toString() : undefined),
};

const utf16 = (label: string, bom: string, newline: string, toLittleEndian: (bytes: Buffer) => Buffer): Charset => ({
  name: "UTF-16",
  label,
  bom: Buffer.from(bom, "hex"),
  newline: Buffer.from(newline, "hex"),
  decode(bytes) {
    const text = bytes.length % 2 === 0 ? toLittleEndian(bytes).toString("utf16le") : undefined;
    return text === undefined || loneSurrogate.test(text) ? undefined : text;
  },
});

const charsets = [
  utf8,
  utf16("utf-16le", "fffe", "0a00", (bytes) => bytes),
  utf16("utf-16be", "feff", "000a", (bytes) => Buffer.from(bytes).swap16()),
];

export const wholeAdvice = "To store it as one record, use --format whole.";
const asciiByte = "(0[9ad]|[2-7].)";
const unmarked = (name: string) =>
  `the input looks like UTF-16 with no byte order mark. Convert it with: iconv -f ${name} -t UTF-8`;

/** How input that is not text in one of the charsets begins, in hex. */
const strangers: readonly (readonly [RegExp, string])[] = [
  [/^1f8b/, `the input is gzip. To store its lines, pipe it through zcat. ${wholeAdvice}`],
  [/^504b0304/, `the input is a zip file, as an Excel workbook is. Save a sheet as CSV UTF-8. ${wholeAdvice}`],
  [/^(fffe0000|0000feff)/, "the input is UTF-32. Convert it with: iconv -f UTF-32 -t UTF-8"],
  [new RegExp(`^(${asciiByte}00){2}`), unmarked("UTF-16LE")],
  [new RegExp(`^(00${asciiByte}){2}`), unmarked("UTF-16BE")],
];

/** `rest` is what follows the byte order mark, if there is one. */
export function charsetOf(opening: Buffer): { charset: Charset; rest: Buffer } {
  const marked = charsets.find(({ bom }) => opening.subarray(0, bom.length).equals(bom));
  return { charset: marked ?? utf8, rest: opening.subarray(marked?.bom.length ?? 0) };
}

export function refuseStrangers(opening: Buffer): void {
  const signature = opening.toString("hex", 0, signatureBytes);
  const stranger = strangers.find(([pattern]) => pattern.test(signature));
  if (stranger) throw atLine(1, stranger[1]);
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: all but white space, a bell, an escape and the separators
const binaryControl = /[\x00-\x06\x08\x0e-\x19]/;

export const looksBinary = (text: string): boolean => binaryControl.test(text);

/** Why `bytes` could not be decoded. */
export function undecodable(charset: Charset, bytes: Buffer): string {
  if (charset !== utf8) return `it is not valid ${charset.name}.`;
  if (looksBinary(bytes.toString("latin1"))) return `the input is binary, not text. ${wholeAdvice}`;
  const convert = "If it is text, convert it, as with: iconv -f WINDOWS-1252 -t UTF-8";
  return `it is not valid UTF-8. ${convert}. If it is binary, --format whole stores it as one record.`;
}
