const seed = 0x9747b28c;
const multiplier = 0x5bd1e995;

/** The hash that Kafka's Java producer gives a key, signed as in Java. */
export function murmur2(bytes: Uint8Array): number {
  const wordsEnd = bytes.length - (bytes.length % 4);
  let hash = seed ^ bytes.length;
  for (let at = 0; at < wordsEnd; at += 4) {
    const word = Math.imul(littleEndian(bytes, at, at + 4), multiplier);
    hash = Math.imul(hash, multiplier) ^ Math.imul(word ^ (word >>> 24), multiplier);
  }
  if (wordsEnd < bytes.length) hash = Math.imul(hash ^ littleEndian(bytes, wordsEnd, bytes.length), multiplier);
  hash = Math.imul(hash ^ (hash >>> 13), multiplier);
  return hash ^ (hash >>> 15);
}

export function partitionForKey(key: Uint8Array, count: number): number {
  return (murmur2(key) & 0x7fffffff) % count;
}

function littleEndian(bytes: Uint8Array, start: number, end: number): number {
  let word = 0;
  for (let at = end - 1; at >= start; at--) word = (word << 8) | (bytes[at] ?? 0);
  return word;
}
