import { createHash } from "node:crypto";

/** The start of a SHA-256 in base64url, six bits a character. */
export function shortHash(length: number, ...parts: readonly (string | Uint8Array)[]): string {
  const hash = createHash("sha256");
  for (const part of parts) hash.update(part);
  return hash.digest("base64url").slice(0, length);
}

/** 53 bits of a SHA-256. From random text it makes a producer id that does not repeat, even after a restore. */
export const producerIdFrom = (text: string): number =>
  Number(createHash("sha256").update(text).digest().readBigUInt64BE() >> 11n);
