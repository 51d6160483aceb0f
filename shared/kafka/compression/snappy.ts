// snappyjs only compresses here: its decoder never ends on a negative literal length, and pads short output with zeros.
import snappyjs from "snappyjs";
import { readInt32, writeInt32 } from "../bytes.ts";
import { type Compressor, undecodable } from "./compressor.ts";
import { Expansion } from "./expansion.ts";

/** The framing of xerial's Java library: this, two versions, then blocks that each follow their size. */
const magic = [0x82, 0x53, 0x4e, 0x41, 0x50, 0x50, 0x59, 0x00];
const frameHeader = Uint8Array.of(...magic, 0, 0, 0, 1, 0, 0, 0, 1);
/** What Kafka's Java client writes. */
const blockBytesMax = 32 * 1024;
const statedSizeBytesMax = 5;

export const snappy: Compressor = {
  compress(plain) {
    const parts: Uint8Array[] = [frameHeader];
    for (let at = 0; at < plain.length; at += blockBytesMax) {
      const block = snappyjs.compress(plain.subarray(at, at + blockBytesMax));
      const size = new Uint8Array(4);
      writeInt32(size, 0, block.length);
      parts.push(size, block);
    }
    return parts;
  },

  decompress(packed, bytesMax) {
    const expansion = new Expansion("snappy", packed, bytesMax);
    // librdkafka sends one bare block.
    if (!startsFrame(packed, 0)) expandBlock(expansion);
    while (expansion.left > 0) {
      const { at } = expansion;
      if (startsFrame(packed, at)) {
        expansion.at += frameHeader.length;
      } else {
        expansion.at += 4;
        expansion.block(readInt32(packed, at), expansion.length, expandBlock);
      }
    }
    return expansion.written();
  },
};

function startsFrame(packed: Uint8Array, at: number): boolean {
  return at + frameHeader.length <= packed.length && magic.every((byte, index) => packed[at + index] === byte);
}

function expandBlock(expansion: Expansion): void {
  const end = expansion.length + statedSize(expansion);
  while (expansion.left > 0) {
    const tag = expansion.byte();
    const kind = tag & 3;
    const rest = tag >> 2;
    if (kind === 0) expansion.literal(1 + (rest < 60 ? rest : expansion.integer(rest - 59)));
    else if (kind === 1) expansion.repeat(((rest >> 3) << 8) | expansion.byte(), 4 + (rest & 7));
    else expansion.repeat(expansion.integer(kind === 2 ? 2 : 4), 1 + rest);
  }
  if (expansion.length !== end) throw undecodable("snappy", "a block is not of its stated size");
}

function statedSize(expansion: Expansion): number {
  let size = 0;
  for (let index = 0; index < statedSizeBytesMax; index++) {
    const byte = expansion.byte();
    size += (byte & 0x7f) * 0x80 ** index;
    if (byte < 0x80) return size;
  }
  throw undecodable("snappy", "a block's size never ends");
}
