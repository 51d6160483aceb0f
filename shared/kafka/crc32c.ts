import { createCRC32 } from "hash-wasm";

const castagnoli = await createCRC32(0x82f63b78);

/** The checksum of Kafka's record batches, unsigned. In WebAssembly, so that a function's bundle needs no native code. */
export function crc32c(bytes: Uint8Array): number {
  return Number.parseInt(castagnoli.init().update(bytes).digest(), 16);
}
