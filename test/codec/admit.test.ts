import { describe, expect, test } from "vitest";
import { admitBatches } from "../../shared/kafka/admit.ts";
import { encodeBatch, joinBatches } from "../../shared/kafka/batch.ts";
import { compressors } from "../../shared/kafka/compression.ts";
import { codecs } from "../../shared/kafka/record.ts";
import { limits } from "../../shared/limits.ts";
import { batchAround, compressedCodecs, hex, record, resealed } from "./support.ts";

function expectRefusal(bytes, message, name = "CorruptData") {
  expect(() => admitBatches(bytes)).toThrow(expect.objectContaining({ name, message: expect.stringMatching(message) }));
}

describe.each(codecs)("a %s batch is refused for", (codec) => {
  const sound = encodeBatch(
    [0, 1, 2].map((n) => record({ timestamp: 1000 + n, value: new Uint8Array(20) })),
    { codec },
  ).bytes;
  const edited = (edit) => resealed(sound, edit);
  const counting = (count) =>
    resealed(
      edited((b) => b.writeInt32BE(count, 57)),
      (b) => b.writeInt32BE(count - 1, 23),
    );

  test.each([
    ["a flipped bit", sound.with(62, sound[62] ^ 1), /byte 0 fails its CRC/],
    ["a missing byte", sound.subarray(0, -1), /cut short/],
    ["a stray byte after it", Buffer.concat([sound, hex("0a")]), new RegExp(`byte ${sound.length} is cut short`)],
    ["a negative length", sound.with(8, 0xff), /less than a header/],
    ["an old format", sound.with(16, 1), /magic 1/],
    ["an unknown codec", edited((b) => b.writeUInt8(5, 22)), /unknown codec 5/],
    ["the transactional bit", edited((b) => b.writeUInt8(b[22] | 0x10, 22)), /Transactional/],
    ["the control bit", edited((b) => b.writeUInt8(b[22] | 0x20, 22)), /control/],
    ["a delete horizon", edited((b) => b.writeUInt8(b[22] | 0x40, 22)), /delete horizon/],
    ["a gap in its offsets", edited((b) => b.writeInt32BE(3, 23)), /3 records in 4 offsets/],
    ["a negative count", edited((b) => b.writeInt32BE(-1, 57)), /count of -1/],
    ["a count that is too low", counting(2), /count of 2 records and holds more/],
    ["a count that is too high", counting(4), /count of 4 records and holds 3/],
    ["a huge count", counting(2 ** 31 - 1), /count of 2147483647 records and holds fewer/],
    ["a max timestamp that is too low", edited((b) => b.writeBigInt64BE(1001n, 35)), /max timestamp of 1001/],
    ["a max timestamp that is too high", edited((b) => b.writeBigInt64BE(1003n, 35)), /max timestamp of 1003/],
    ["a timestamp that JSON cannot hold", edited((b) => b.writeBigInt64BE(2n ** 53n - 1n, 27)), /beyond 2\^53/],
  ])("%s", (_, bytes, message) => expectRefusal(bytes, message));
});

test.each([
  ["a length past the batch", "7e 00 00 00 01 01 00", /length of 63/],
  ["a value past the record", "0c 00 00 00 01 7e 00", /length of 63/],
  ["a negative length", "0c 00 00 00 03 01 00", /length of -2/],
  ["bytes after its headers", "0e 00 00 00 01 01 00 00", /shorter than its stated length/],
  ["an offset outside the batch", "0c 00 00 02 01 01 00", /offset delta 1/],
  ["more headers than bytes", "14 00 00 00 01 01 feffffff07", /cannot hold/],
  ["a null header key", "10 00 00 00 01 01 02 01 01", /length of -1/],
  ["a header key that is not UTF-8", "12 00 00 00 01 01 02 02ff 01", /not UTF-8/],
  ["an endless number", "ff".repeat(20), /never ends/],
])("a record is refused for %s", (_, body, message) => expectRefusal(batchAround([hex(body)]), message));

test("records with the same offset are refused", () => {
  const body = hex("0c 00 00 00 01 01 00");
  expectRefusal(batchAround([body, body], { count: 2 }), /Record 1 .* out of order/);
});

test("an empty body is refused", () => expectRefusal(new Uint8Array(), /empty/));

test.each(compressedCodecs)("%s batches may expand to the limit between them, and not a byte more", (codec) => {
  // Such a record takes 14 bytes beside its value.
  const half = limits.expandedBatchBytesMax / 2 - 14;
  const [full, over] = [half, half + 1].map((size) =>
    encodeBatch([record({ value: new Uint8Array(size) })], { codec }),
  );
  const small = encodeBatch([record()], { codec });
  expect(admitBatches(joinBatches([full, full]))).toHaveLength(2);
  expectRefusal(joinBatches([full, over]), /more than 16777216 bytes \(batch 1\)/, "BatchTooLarge");
  expectRefusal(joinBatches([full, full, small]), /batch 2/, "BatchTooLarge");
});

test.each(["gzip", "zstd"] as const)("a %s bomb of gigabytes stops at the limit", (codec) => {
  const [frame] = compressors[codec].compress(new Uint8Array(8 << 20));
  const frames = Array(Math.min(8192, Math.floor(limits.requestBytesMax / frame.length))).fill(frame);
  expectRefusal(batchAround(frames, { codec }), /more than 16777216 bytes/, "BatchTooLarge");
});

test("an lz4 copy of a gigabyte stops at the limit", () => {
  const block = [hex("1f 61 0100"), Buffer.alloc(4_000_000, 0xff), hex("00 00")];
  const frame = [hex("04224d18604082 06093d00"), ...block, hex("00000000")];
  expectRefusal(batchAround(frame, { codec: "lz4" }), /more than 16777216 bytes/, "BatchTooLarge");
});

test("the limit on records holds for all batches together", () => {
  const full = encodeBatch(Array(limits.recordsPerRequestMax).fill(record()), { codec: "lz4" });
  expect(admitBatches(full.bytes)[0].records).toHaveLength(limits.recordsPerRequestMax);
  expectRefusal(joinBatches([full, encodeBatch([record()], { codec: "lz4" })]), /10000 records/, "BatchTooLarge");
});

test("millions of empty headers are refused before they take memory", () => {
  // A record of 8,388,617 bytes with 4,194,304 headers.
  const plain = Buffer.concat([hex("92808008 00 00 00 01 01 80808004"), Buffer.alloc(2 ** 23)]);
  expectRefusal(batchAround(compressors.zstd.compress(plain), { codec: "zstd" }), /headers/, "BatchTooLarge");
});
