import { crc32c } from "../../kafka/crc32c.ts";
import { CorruptData } from "../../kafka/record.ts";
import { checkFormat, formats, type StoredKind } from "../format.ts";

// Our own objects are JSON, laid out so that the checksum covers the version and the body as bytes:
// {"crc32c":"1a2b3c4d","format":1,"body":...}

const opening = (checked: Uint8Array): string => `{"crc32c":"${crc32c(checked).toString(16).padStart(8, "0")}",`;
const openingBytes = 21;

export function encodeDocument(kind: StoredKind, body: object, format: number = formats[kind]): Uint8Array {
  const checked = Buffer.from(`"format":${format},"body":${JSON.stringify(body)}}`);
  return Buffer.concat([Buffer.from(opening(checked)), checked]);
}

/** The body as the shape that its writer gave it. A newer format is refused, but not as damage. */
export function decodeDocument<Body>(kind: StoredKind, bytes: Uint8Array): Body {
  const text = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString();
  if (!text.startsWith(opening(bytes.subarray(openingBytes)))) throw new CorruptData("its checksum does not match");
  let document: Readonly<{ format: number; body: Body }>;
  try {
    document = JSON.parse(text);
  } catch {
    throw new CorruptData("it is not JSON");
  }
  checkFormat(kind, document.format);
  return document.body;
}
