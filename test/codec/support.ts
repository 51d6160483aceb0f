import fc from "fast-check";
import { encodeBatch } from "../../shared/kafka/batch.ts";
import { crc32c } from "../../shared/kafka/crc32c.ts";
import { type Codec, CorruptData, codecs } from "../../shared/kafka/record.ts";

/** FUZZ_SEED and FUZZ_SCALE make a different and longer run. */
export function runs(count: number) {
  return { seed: Number(process.env.FUZZ_SEED ?? 1), numRuns: count * Number(process.env.FUZZ_SCALE ?? 1) };
}

export const compressedCodecs = codecs.filter((codec) => codec !== "uncompressed");
export const text = (value: string) => new TextEncoder().encode(value);
export const hex = (digits: string) => new Uint8Array(Buffer.from(digits.replaceAll(" ", ""), "hex"));
export const record = (fields = {}) => ({ key: text("k"), value: text("v"), headers: [], timestamp: 1000, ...fields });

/** A copy with `edit` applied, and its length and CRC made right again. */
export function resealed(bytes: Uint8Array, edit = (_: Buffer): unknown => undefined) {
  const copy = Buffer.from(bytes);
  edit(copy);
  if (copy.length >= 21) {
    copy.writeInt32BE(copy.length - 12, 8);
    copy.writeUInt32BE(crc32c(copy.subarray(21)), 17);
  }
  return copy;
}

/** A sound header that promises `count` records at time 1000, in front of any bytes. */
export function batchAround(body: Uint8Array[], { codec = "uncompressed" as Codec, count = 1 } = {}) {
  const header = encodeBatch([record()], { codec }).bytes.subarray(0, 61);
  return resealed(Buffer.concat([header, ...body]), (bytes) => {
    bytes.writeInt32BE(count - 1, 23);
    bytes.writeInt32BE(count, 57);
  });
}

/** What `read` returns, or undefined for a refusal. Any other error fails the test. */
export function unlessCorrupt<T>(read: () => T) {
  try {
    return read();
  } catch (error) {
    if (error instanceof CorruptData && !/undefined|NaN/.test(error.message)) return undefined;
    throw error;
  }
}

/** Noise and repeats, so that compressors write both literals and copies. */
export const anyBytes = (repeatsMax: number) =>
  fc
    .array(fc.tuple(fc.uint8Array({ maxLength: 40, size: "max" }), fc.oneof(fc.constant(1), fc.nat(repeatsMax))), {
      maxLength: 4,
    })
    .map((parts) => new Uint8Array(Buffer.concat(parts.flatMap(([part, times]) => Array(times).fill(part)))));

const nearPowerOfTwo = fc
  .tuple(fc.constantFrom(1, -1), fc.nat(52), fc.integer({ min: -2, max: 2 }))
  .map(([sign, bits, step]) => sign * 2 ** bits + step);
export const anyTimestamp = fc.oneof(fc.integer({ min: -1, max: 200 }), fc.maxSafeInteger(), nearPowerOfTwo);

const anyField = fc.option(anyBytes(8));
const plain = { noNullPrototype: true };
const anyHeader = fc.record({ key: fc.oneof(fc.string(), fc.string({ unit: "binary" })), value: anyField }, plain);
export const anyRecords = fc.array(
  fc.record(
    { key: anyField, value: anyField, headers: fc.array(anyHeader, { maxLength: 3 }), timestamp: anyTimestamp },
    plain,
  ),
  { minLength: 1, maxLength: 6 },
);

const tellingBytes = ["00", "01", "80", "ff", "ffffffff", "7fffffff", "80000000", "feffffff0f", "ff".repeat(11)].map(
  hex,
);
const anyEdit = fc.record({
  place: fc.noBias(fc.nat()),
  kind: fc.constantFrom("flip", "flip", "overwrite", "overwrite", "insert", "remove", "truncate"),
  bytes: fc.oneof(fc.constantFrom(...tellingBytes), fc.uint8Array({ minLength: 1, maxLength: 4 })),
});

/** A function that returns its input with a few edits. */
export const anyDamage = fc.array(anyEdit, { minLength: 1, maxLength: 3 }).map((edits) => {
  const damage = (input: Uint8Array) => {
    const output = Array.from(input);
    for (const { place, kind, bytes } of edits) {
      const at = place % Math.max(output.length, 1);
      if (kind === "flip") output[at] ^= 1 << (bytes[0] % 8);
      else if (kind === "overwrite") output.splice(at, bytes.length, ...bytes);
      else if (kind === "insert") output.splice(at, 0, ...bytes);
      else output.splice(at, kind === "remove" ? bytes.length : output.length);
    }
    return Uint8Array.from(output);
  };
  return Object.assign(damage, { [fc.toStringMethod]: () => fc.stringify(edits) });
});
