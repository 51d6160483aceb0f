// Integers, big-endian by default, read in place: a DataView costs more to make than a small batch does to read.
// Callers check that the bytes are there.

const twoTo32 = 2 ** 32;
const pooledBytesMax = 2048;

export function readInt32(bytes: Uint8Array, at: number): number {
  return ((bytes[at] ?? 0) << 24) | ((bytes[at + 1] ?? 0) << 16) | ((bytes[at + 2] ?? 0) << 8) | (bytes[at + 3] ?? 0);
}

export function readInt32LittleEndian(bytes: Uint8Array, at: number): number {
  return (bytes[at] ?? 0) | ((bytes[at + 1] ?? 0) << 8) | ((bytes[at + 2] ?? 0) << 16) | ((bytes[at + 3] ?? 0) << 24);
}

/** Exact if the result is a safe integer. */
export function readInt64(bytes: Uint8Array, at: number): number {
  return readInt32(bytes, at) * twoTo32 + (readInt32(bytes, at + 4) >>> 0);
}

export function writeInt32(bytes: Uint8Array, at: number, value: number): void {
  bytes[at] = value >>> 24;
  bytes[at + 1] = value >>> 16;
  bytes[at + 2] = value >>> 8;
  bytes[at + 3] = value;
}

export function writeInt64(bytes: Uint8Array, at: number, value: number): void {
  if (!Number.isSafeInteger(value)) throw new RangeError(`${value} is not a safe integer`);
  writeInt32(bytes, at, Math.floor(value / twoTo32));
  writeInt32(bytes, at + 4, value >>> 0);
}

/** The same memory, never as a Buffer, whose `subarray` is slower and whose `slice` does not copy. */
export function plainView(bytes: Uint8Array): Uint8Array {
  return bytes.constructor === Uint8Array ? bytes : new Uint8Array(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Zeros. Small ones are views into Node's pool, since memory of their own costs more than encoding them. */
export function allocate(size: number): Uint8Array {
  return size > pooledBytesMax ? new Uint8Array(size) : plainView(Buffer.allocUnsafe(size)).fill(0);
}

export function copyOf(bytes: Uint8Array): Uint8Array {
  return concatBytes([bytes]);
}

export function concatBytes(parts: readonly Uint8Array[]): Uint8Array {
  const joined = allocate(parts.reduce((sum, part) => sum + part.length, 0));
  let at = 0;
  for (const part of parts) {
    joined.set(part, at);
    at += part.length;
  }
  return joined;
}

/** One view of all the parts, if they lie one after another in memory. */
export function spanOf(parts: readonly Uint8Array[]): Uint8Array | undefined {
  const [first] = parts;
  if (!first) return undefined;
  let end = first.byteOffset;
  for (const part of parts) {
    if (part.buffer !== first.buffer || part.byteOffset !== end) return undefined;
    end += part.length;
  }
  return new Uint8Array(first.buffer, first.byteOffset, end - first.byteOffset);
}
