import { Readable } from "node:stream";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readLines } from "../../cli/import/lines.ts";

async function read(bytes: Buffer, blockBytes = bytes.length) {
  const blocks = [];
  for (let at = 0; at < bytes.length; at += blockBytes) blocks.push(bytes.subarray(at, at + blockBytes));
  const lines: string[] = [];
  try {
    for await (const some of readLines(Readable.from(blocks))) lines.push(...some);
    return { lines };
  } catch (error) {
    return { lines, error: error.message };
  }
}

const savers = {
  utf8: (text: string) => Buffer.from(text),
  "utf8 with a BOM": (text: string) => Buffer.from(`\ufeff${text}`),
  utf16le: (text: string) => Buffer.from(`\ufeff${text}`, "utf16le"),
  utf16be: (text: string) => Buffer.from(`\ufeff${text}`, "utf16le").swap16(),
};

test("however a file is saved and cut into blocks, it gives the same lines", async () => {
  // U+0A41 beside U+4100 puts the bytes of a UTF-16 line feed across two characters.
  const line = fc.string({
    unit: fc.constantFrom("a", " ", "\t", "é", "😀", "\u0a41", "\u4100", "\u2028"),
    maxLength: 6,
  });
  const saved = fc.record({
    lines: fc.array(line, { maxLength: 6 }),
    save: fc.constantFrom(...Object.values(savers)),
    ending: fc.constantFrom("\n", "\r\n"),
    lastEnding: fc.boolean(),
    blockBytes: fc.integer({ min: 1, max: 9 }),
  });
  const property = fc.asyncProperty(saved, async ({ lines, save, ending, lastEnding, blockBytes }) => {
    const text = lines.map((line) => line + ending).join("");
    const trimmed = lastEnding || !lines.at(-1) ? text : text.slice(0, -ending.length);
    expect(await read(save(trimmed), blockBytes)).toEqual({ lines });
  });
  await fc.assert(property, { seed: 7, numRuns: 500 });
});

test.each([
  ["Latin-1", Buffer.from("a\nb\ncafé\nd\n", "latin1"), ["a", "b"], /^line 3: it is not valid UTF-8/],
  ["half a surrogate pair", savers.utf16le("a\n\ud800\n"), ["a"], /^line 2: it is not valid UTF-16/],
  ["UTF-16 cut short", savers.utf16be("a\nbc").subarray(0, -1), ["a"], /^line 2: it is not valid UTF-16/],
  ["UTF-16 with no mark", Buffer.from("ab\n", "utf16le"), [], /^line 1: .*no byte order mark/],
  ["protobuf", Buffer.from("089601120161", "hex"), [], /^line 1: the input is binary, not text.*--format whole.$/],
  ["a workbook", Buffer.from("PK\x03\x04"), [], /^line 1: .*Save a sheet as CSV/],
  ["gzip", Buffer.from("1f8b0800", "hex"), [], /^line 1: .*zcat/],
  ["carriage returns alone", Buffer.from("a\rb\r"), [], /^line 1: .*carriage returns/],
  ["an endless line", Buffer.alloc(20e6, "x").fill("a\n", 0, 2), ["a"], /^line 2: it is longer than/],
])("%s is reported with its line", async (_, bytes, lines, error) => {
  expect(await read(bytes)).toEqual({ lines, error: expect.stringMatching(error) });
});
