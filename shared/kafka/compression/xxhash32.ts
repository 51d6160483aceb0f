import { readInt32LittleEndian } from "../bytes.ts";

const prime1 = 0x9e3779b1;
const prime2 = 0x85ebca77;
const prime3 = 0xc2b2ae3d;
const prime4 = 0x27d4eb2f;
const prime5 = 0x165667b1;

/** The checksum of LZ4 frames: XXH32 with a seed of 0, unsigned. */
export function xxhash32(bytes: Uint8Array): number {
  const stripesEnd = bytes.length - (bytes.length % 16);
  const lane = (start: number, initial: number, bits: number) => {
    let sum = initial | 0;
    for (let at = start; at < stripesEnd; at += 16)
      sum = mix(sum, readInt32LittleEndian(bytes, at), prime2, 13, prime1);
    return rotate(sum, bits);
  };
  let hash = stripesEnd
    ? lane(0, prime1 + prime2, 1) + lane(4, prime2, 7) + lane(8, 0, 12) + lane(12, -prime1, 18)
    : prime5;
  hash += bytes.length;

  let at = stripesEnd;
  for (; at + 4 <= bytes.length; at += 4) hash = mix(hash, readInt32LittleEndian(bytes, at), prime3, 17, prime4);
  for (; at < bytes.length; at++) hash = mix(hash, bytes[at] ?? 0, prime5, 11, prime1);
  hash = Math.imul(hash ^ (hash >>> 15), prime2);
  hash = Math.imul(hash ^ (hash >>> 13), prime3);
  return (hash ^ (hash >>> 16)) >>> 0;
}

function mix(hash: number, input: number, before: number, bits: number, after: number): number {
  return Math.imul(rotate(hash + Math.imul(input, before), bits), after);
}

function rotate(word: number, bits: number): number {
  return (word << bits) | (word >>> (32 - bits));
}
