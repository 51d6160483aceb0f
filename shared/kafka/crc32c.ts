import castagnoli from "crc-32/crc32c.js";

type Checksum = (bytes: Uint8Array) => number;

/** Below this, the call into native code costs more than it saves. */
const nativeFromBytes = 512;

let native: Checksum | undefined;

/** For a host that can load native code, which is over four times as fast. A function's bundle cannot. */
export function useNativeCrc32c(checksum: Checksum): void {
  native = checksum;
}

/** The checksum of Kafka's record batches, unsigned. */
export function crc32c(bytes: Uint8Array): number {
  return native && bytes.length >= nativeFromBytes ? native(bytes) : castagnoli.buf(bytes, 0) >>> 0;
}
