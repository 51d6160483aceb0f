import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import fc from "fast-check";
import snappyjs from "snappyjs";
import { describe, expect, onTestFinished, test } from "vitest";
import { zstdWasmName, zstdWasmPath } from "../../shared/kafka/compression/libzstd.ts";
import { compressBlock } from "../../shared/kafka/compression/lz4-block.ts";
import { compressors } from "../../shared/kafka/compression.ts";
import { BatchTooLarge, CorruptData, codecs } from "../../shared/kafka/record.ts";
import { removeFolder, scratchFolder } from "../support/scratch.ts";
import { anyBytes, compressedCodecs, hex, runs, text } from "./support.ts";
import vectors from "./vectors.json";

const roomy = 1 << 20;
const packed = (codec, plain) => Buffer.concat(compressors[codec].compress(plain));
const unpacked = (codec, bytes, bytesMax = roomy) => Buffer.from(compressors[codec].decompress(bytes, bytesMax));
const frameOf = (command) => Buffer.from(vectors.frames[command], "base64");
const framedText = text(`${"0123456789abcdefghij".repeat(3500)}the end`);

describe.each(compressedCodecs)("%s", (codec) => {
  test("any bytes come back, and need exactly their own size", () => {
    const property = fc.property(anyBytes(5000), (plain) => {
      const bytes = packed(codec, plain);
      expect(unpacked(codec, bytes, plain.length || 1).equals(plain)).toBe(true);
      if (plain.length > 0) expect(() => unpacked(codec, bytes, plain.length - 1)).toThrow(BatchTooLarge);
    });
    fc.assert(property, runs(150));
  });

  test("noise around the block sizes comes back, and grows by little", () => {
    for (const outputLength of [32767, 32768, 32769, 65535, 65536, 65537, 200_000]) {
      const noise = createHash("shake256", { outputLength }).digest();
      expect(unpacked(codec, packed(codec, noise)).equals(noise)).toBe(true);
      expect(packed(codec, noise).length).toBeLessThan(outputLength * 1.002);
    }
  });

  test("repeats shrink", () => expect(packed(codec, framedText).length).toBeLessThan(framedText.length / 15));

  test("a missing last byte is noticed", () => {
    expect(() => unpacked(codec, packed(codec, framedText).subarray(0, -1))).toThrow(CorruptData);
  });
});

test("snappy and lz4 are framed as Kafka frames them", () => {
  expect(packed("snappy", text("a"))).toEqual(Buffer.from(hex("82534e4150505900 00000001 00000001 00000003 010061")));
  expect(packed("lz4", text("a"))).toEqual(Buffer.from(hex("04224d18604082 01000080 61 00000000")));
});

test.each(Object.keys(vectors.frames))("the output of `%s` is read", (command) => {
  expect(unpacked(command.split(" ")[0], frameOf(command)).equals(framedText)).toBe(true);
});

test("snappy is read without a frame, and from several frames", () => {
  expect(unpacked("snappy", snappyjs.compress(framedText)).equals(framedText)).toBe(true);
  expect(String(unpacked("snappy", Buffer.concat([packed("snappy", text("a")), packed("snappy", text("b"))])))).toBe(
    "ab",
  );
  expect(String(unpacked("snappy", hex("06 04 6162 0f 02000000")))).toBe("ababab");
});

test("an lz4 block ends as decoders require: no match starts in its last 12 bytes, and 5 are literal", () => {
  expect(compressBlock(text("abcdefghijklmnopabcdefghijk"))[0]).toBe(0xf0);
  expect(compressBlock(text("abcdefghijklmnopabcdefghijk")).length).toBe(2 + 27);
  expect(compressBlock(text("a".repeat(20)))).toEqual(hex("1a 61 0100 50 6161616161"));
});

const checked = frameOf("lz4 -B4 -BX --content-size");
const linked = frameOf("lz4 -B4 -BD");
const flipped = (bytes, at) => bytes.with(at, bytes.at(at) ^ 1);

test.each([
  ["snappy", "a literal length that is negative as an int32", hex("05 fc faffffff 00"), /cut short/],
  ["snappy", "less than its stated size", hex("ffffffff0f 00 61"), /stated size/],
  ["snappy", "more than its stated size", hex("01 04 6162"), /stated size/],
  ["snappy", "a copy from before the start", hex("05 00 61 01 02"), /outside/],
  ["snappy", "a negative block size", hex("82534e4150505900 00000001 00000001 fffffffc 00"), /cut short/],
  ["lz4", "a copy from no distance", hex("04224d18604082 05000000 10 61 0000 00 00000000"), /outside/],
  [
    "lz4",
    "a copy from another independent block",
    Buffer.concat([hex("04224d186440a7"), linked.subarray(7)]),
    /outside/,
  ],
  ["lz4", "a bad header checksum", flipped(checked, 14), /header fails/],
  ["lz4", "a bad block checksum", flipped(checked, -9), /block fails/],
  ["lz4", "a bad content checksum", flipped(checked, -1), /content fails/],
  ["lz4", "a second frame", Buffer.concat([checked, checked]), /follow the end/],
  ["zstd", "a bad checksum", flipped(frameOf("zstd -19"), -1), /checksum/],
  ["zstd", "other data", text("plain text, at some length"), /not a zstd frame/],
  ["gzip", "other data", text("plain text"), /gzip data cannot be read/],
])("%s refuses %s", (codec, _, bytes, message) => expect(() => unpacked(codec, bytes)).toThrow(message));

test("every codec works in a minified bundle that has only the zstd module beside it", async () => {
  const folder = scratchFolder();
  onTestFinished(() => removeFolder(folder));
  const contents = `
    import { decodeRecords, encodeBatch } from "../../shared/kafka/batch.ts";
    for (const codec of ${JSON.stringify(codecs)}) {
      const batch = encodeBatch([{ key: null, value: Buffer.from(codec), headers: [], timestamp: 0 }], { codec });
      console.log(String(Buffer.from(decodeRecords(batch)[0].value)));
    }`;
  const outfile = join(folder, "index.mjs");
  const stdin = { contents, resolveDir: import.meta.dirname };
  await build({ stdin, outfile, bundle: true, minify: true, format: "esm", platform: "node" });
  copyFileSync(zstdWasmPath(), join(folder, zstdWasmName));
  expect(execFileSync(process.execPath, [outfile], { encoding: "utf8" }).trim().split("\n")).toEqual(codecs);
});
