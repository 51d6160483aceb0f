import { type Compressor, expandsTooFar, undecodable } from "./compressor.ts";
import { type Libzstd, loadLibzstd } from "./libzstd.ts";

/** Kafka's default. */
const level = 3;
const outputTooSmall = -70;
const faults = new Map([
  [-10, "it is not a zstd frame"],
  [-16, "its window is too large"],
  [-22, "it fails its checksum"],
  [-32, "it needs a dictionary"],
  [-72, "it is cut short, or bytes follow its end"],
]);

/** Nothing in it outlives a call, so it can be shared. */
let loaded: Libzstd | undefined;

function library(): Libzstd {
  loaded ??= loadLibzstd();
  return loaded;
}

export const zstd: Compressor = {
  compress(plain) {
    const capacity = library().compressBound(plain.length);
    const packed = call(plain, capacity, (to, from) => library().compress(to, capacity, from, plain.length, level));
    if (typeof packed === "number") throw new Error(`zstd could not compress: error ${-packed}`);
    return [packed];
  },

  // In one step into `bytesMax`: no window is allocated, and it does not matter whether a frame states its size.
  decompress(packed, bytesMax) {
    const plain = call(packed, bytesMax, (to, from) => library().decompress(to, bytesMax, from, packed.length));
    if (typeof plain !== "number") return plain;
    throw plain === outputTooSmall ? expandsTooFar() : undecodable("zstd", faults.get(plain) ?? "it is damaged");
  },
};

/** Runs `work` on a copy of `input` in the library's memory. Returns a copy of the output, or the error code. */
function call(input: Uint8Array, capacity: number, work: (to: number, from: number) => number): Uint8Array | number {
  const { memory, malloc, free } = library();
  const from = malloc(input.length + capacity);
  if (from === 0) throw new Error("The zstd library is out of memory");
  try {
    new Uint8Array(memory.buffer).set(input, from);
    const to = from + input.length;
    const size = work(to, from);
    return size < 0 ? size : new Uint8Array(memory.buffer, to, size).slice();
  } finally {
    free(from);
  }
}
