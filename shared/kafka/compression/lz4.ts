import { type Compressor, undecodable } from "./compressor.ts";
import { Expansion } from "./expansion.ts";
import { blockBytesMax, compressBlock, expandBlock } from "./lz4-block.ts";
import { xxhash32 } from "./xxhash32.ts";

const magic = 0x184d2204;
/** What Kafka writes: independent blocks of 64 KiB, with no checksum but the header's. */
const frameHeader = Uint8Array.of(0x04, 0x22, 0x4d, 0x18, 0x60, 0x40, 0x82);
const endMark = new Uint8Array(4);
/** Set in a block's size when the block is not compressed. */
const storedBit = 2 ** 31;
const flag = { dictionary: 0x01, contentChecksum: 0x04, contentSize: 0x08, blockChecksum: 0x10, independent: 0x20 };

type Frame = Readonly<{ flags: number; blockBytesMax: number; contentBytes: number | undefined }>;

export const lz4: Compressor = {
  compress(plain) {
    const parts: Uint8Array[] = [frameHeader];
    for (let at = 0; at < plain.length; at += blockBytesMax) {
      const block = plain.subarray(at, at + blockBytesMax);
      const packed = compressBlock(block);
      if (packed.length < block.length) parts.push(littleEndian(packed.length), packed);
      else parts.push(littleEndian(storedBit + block.length), block);
    }
    return [...parts, endMark];
  },

  decompress(packed, bytesMax) {
    const expansion = new Expansion("lz4", packed, bytesMax);
    const frame = readFrameHeader(expansion, packed);
    for (let stated = expansion.integer(4); stated !== 0; stated = expansion.integer(4)) {
      const { at, length } = expansion;
      const size = stated % storedBit;
      if (stated >= storedBit) expansion.literal(size);
      else expansion.block(size, frame.flags & flag.independent ? length : 0, expandBlock);
      if (Math.max(size, expansion.length - length) > frame.blockBytesMax) {
        throw undecodable("lz4", "a block is larger than its frame allows");
      }
      if (frame.flags & flag.blockChecksum) verify(expansion, packed.subarray(at, at + size), "a block");
    }
    const plain = expansion.written();
    if (frame.flags & flag.contentChecksum) verify(expansion, plain, "the content");
    if ((frame.contentBytes ?? plain.length) !== plain.length) throw undecodable("lz4", "it is not of its stated size");
    // Kafka reads one frame, and so would miss any records in a second.
    if (expansion.left > 0) throw undecodable("lz4", "bytes follow the end of the frame");
    return plain;
  },
};

function readFrameHeader(expansion: Expansion, packed: Uint8Array): Frame {
  if (expansion.integer(4) !== magic) throw undecodable("lz4", "it is not an LZ4 frame");
  const flags = expansion.byte();
  const sizeCode = expansion.byte();
  // Version 1, a block size from 64 KiB to 4 MiB, and no reserved bit.
  if ((flags & 0xc2) !== 0x40 || (sizeCode & 0xcf) !== 0x40) throw undecodable("lz4", "its frame options are unknown");
  if (flags & flag.dictionary) throw undecodable("lz4", "it needs a dictionary");
  const contentBytes = flags & flag.contentSize ? expansion.integer(8) : undefined;
  const checksum = (xxhash32(packed.subarray(4, expansion.at)) >> 8) & 0xff;
  if (expansion.byte() !== checksum) throw undecodable("lz4", "the frame header fails its checksum");
  return { flags, blockBytesMax: 256 * 4 ** (sizeCode >> 4), contentBytes };
}

function verify(expansion: Expansion, bytes: Uint8Array, what: string): void {
  if (expansion.integer(4) !== xxhash32(bytes)) throw undecodable("lz4", `${what} fails its checksum`);
}

function littleEndian(value: number): Uint8Array {
  return Uint8Array.of(value, value >>> 8, value >>> 16, value >>> 24);
}
