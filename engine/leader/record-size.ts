import type { NewRecord } from "../../shared/kafka/record.ts";

/**
 * What a response's records may weigh. Lambda allows 6 MB, and wraps a body either as a JSON string or in base64;
 * this much fits both ways, with room for the fields around the records.
 */
export const responseWeightMax = 4_400_000;

/** More than a record's field names, numbers, topic name and punctuation can weigh. */
const recordFrameWeight = 512;
const headerFrameWeight = 32;

/** The bytes that JSON text takes once it is itself put in a JSON string. */
export function weigh(json: string): number {
  return Buffer.byteLength(JSON.stringify(json));
}

const base64Length = (bytes: Uint8Array | null) => (bytes ? Math.ceil(bytes.length / 3) * 4 : 0);

/** At least what a record weighs in base64, the encoding that a fetch falls back to. */
export function base64Weight({ key, value, headers }: Omit<NewRecord, "timestamp">): number {
  let weight = recordFrameWeight + base64Length(key) + base64Length(value);
  for (const header of headers) {
    weight += headerFrameWeight + weigh(JSON.stringify(header.key)) + base64Length(header.value);
  }
  return weight;
}
