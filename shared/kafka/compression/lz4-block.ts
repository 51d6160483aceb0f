// The LZ4 libraries that need no native addon either trust their input or break the rules for the end of a block.
import { readInt32LittleEndian } from "../bytes.ts";
import type { Expansion } from "./expansion.ts";

/** So that every position and distance fits in 16 bits. */
export const blockBytesMax = 64 * 1024;

const matchBytesMin = 4;
/** Decoders copy in wide steps, and count on a block's last match starting and ending this far before its end. */
const lastMatchStartsBefore = 12;
const lastMatchEndsBefore = 5;
/** Half of a sequence's token holds a length up to this, at which it goes on in further bytes. */
const nibbleMax = 15;
const hashBitsMax = 13;

/** Greedy, as LZ4's fast mode is. The result can be a little longer than `plain`. */
export function compressBlock(plain: Uint8Array): Uint8Array {
  const packed = new Uint8Array(plain.length + Math.ceil(plain.length / 255) + 16);
  const hashBits = Math.min(hashBitsMax, 32 - Math.clz32(plain.length));
  const lastSeenAt = new Uint16Array(1 << hashBits);
  const matchEndMax = plain.length - lastMatchEndsBefore;
  let written = 0;
  let literalStart = 0;

  for (let at = 1; at < plain.length - lastMatchStartsBefore; ) {
    const word = readInt32LittleEndian(plain, at);
    const slot = Math.imul(word, 0x9e3779b1) >>> (32 - hashBits);
    const distance = at - (lastSeenAt[slot] ?? 0);
    lastSeenAt[slot] = at;
    if (readInt32LittleEndian(plain, at - distance) !== word) {
      // The longer nothing matches the wider the step, so that incompressible data passes quickly.
      at += 1 + ((at - literalStart) >> 6);
      continue;
    }
    let end = at + matchBytesMin;
    while (end < matchEndMax && plain[end] === plain[end - distance]) end++;
    const extra = end - at - matchBytesMin;

    written = writeLiteral(packed, written, plain, literalStart, at, Math.min(extra, nibbleMax));
    packed[written++] = distance;
    packed[written++] = distance >> 8;
    written = writeLongLength(packed, written, extra);
    at = end;
    literalStart = end;
  }
  return packed.subarray(0, writeLiteral(packed, written, plain, literalStart, plain.length, 0));
}

export function expandBlock(expansion: Expansion): void {
  for (;;) {
    const token = expansion.byte();
    expansion.literal(readLength(expansion, token >> 4));
    if (expansion.left === 0) return;
    const distance = expansion.integer(2);
    expansion.repeat(distance, matchBytesMin + readLength(expansion, token & nibbleMax));
  }
}

/** Writes a sequence's token and literal bytes. Returns the position after them. */
function writeLiteral(
  packed: Uint8Array,
  tokenAt: number,
  plain: Uint8Array,
  start: number,
  end: number,
  matchNibble: number,
): number {
  packed[tokenAt] = (Math.min(end - start, nibbleMax) << 4) | matchNibble;
  let at = writeLongLength(packed, tokenAt + 1, end - start);
  for (let from = start; from < end; from++) packed[at++] = plain[from] ?? 0;
  return at;
}

function writeLongLength(packed: Uint8Array, start: number, length: number): number {
  let at = start;
  for (let rest = length - nibbleMax; rest >= 0; rest -= 255) packed[at++] = Math.min(rest, 255);
  return at;
}

function readLength(expansion: Expansion, nibble: number): number {
  let length = nibble;
  for (let more = nibble === nibbleMax; more; ) {
    const byte = expansion.byte();
    length += byte;
    more = byte === 255;
  }
  return length;
}
