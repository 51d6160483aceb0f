/** Up to this length, a loop is quicker than a call into Node's decoder. Field names and most keys are shorter. */
const shortBytesMax = 12;

/** Decodes a range of UTF-8, keeping a byte order mark. */
export function textOf(bytes: Uint8Array, from = 0, until = bytes.length): string {
  const to = Math.min(until, bytes.length);
  if (to - from <= shortBytesMax) {
    let text = "";
    let at = from;
    for (let byte = bytes[at] ?? 0; at < to && byte < 0x80; byte = bytes[++at] ?? 0) text += String.fromCharCode(byte);
    if (at >= to) return text;
  }
  return Buffer.from(bytes.buffer, bytes.byteOffset + from, to - from).toString();
}
