import castagnoli from "crc-32/crc32c.js";

/** The checksum of Kafka's record batches, unsigned. In JavaScript, so that a function's bundle needs no native code. */
export function crc32c(bytes: Uint8Array): number {
  return castagnoli.buf(bytes, 0) >>> 0;
}
