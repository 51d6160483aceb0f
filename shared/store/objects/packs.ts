import { concatBytes } from "../../kafka/bytes.ts";
import { CorruptData } from "../../kafka/record.ts";
import type { ObjectStore } from "../../ports/objects.ts";
import type { PartitionId } from "../../protocol/head.ts";
import { decodeDocument, encodeDocument } from "./document.ts";
import { packKey } from "./object-keys.ts";

// A pack is the length of its header as four bytes, the header, and then its slices end to end.

/** One partition's batches in a pack. `position` counts from the pack's first byte. */
export type PackedSlice = Readonly<Pick<PartitionId, "topicId" | "partition"> & { position: number; length: number }>;

/** Its positions count from the header's end, so that they do not depend on its own length. */
type Header = Readonly<{ id: string; slices: readonly PackedSlice[] }>;

const lengthBytes = 4;
/** Enough for the header of about a hundred slices, so that one read is usually all it takes. */
const headerGuessBytes = 8 * 1024;

export function encodePack(id: string, parts: readonly Readonly<{ id: PartitionId; bytes: Uint8Array }>[]) {
  let end = 0;
  const slices = parts.map(({ id: { topicId, partition }, bytes: { length } }) => {
    end += length;
    return { topicId, partition, position: end - length, length };
  });
  const header = encodeDocument("pack", { id, slices } satisfies Header);
  const length = Buffer.alloc(lengthBytes);
  length.writeUInt32BE(header.length);
  const bytes = concatBytes([length, header, ...parts.map((part) => part.bytes)]);
  return { bytes, positions: slices.map(({ position }) => lengthBytes + header.length + position) };
}

/** Where the slices begin, given at least the pack's first four bytes. */
function headerEnd(start: Uint8Array): number {
  if (start.length < lengthBytes) throw new CorruptData("it is too short to be a pack");
  return lengthBytes + Buffer.from(start.subarray(0, lengthBytes)).readUInt32BE();
}

/** `start` is the pack, or a first part of it that holds the header. */
export function parsePackHeader(start: Uint8Array): Readonly<{ id: string; slices: PackedSlice[] }> {
  const end = headerEnd(start);
  const { id, slices } = decodeDocument<Header>("pack", start.subarray(lengthBytes, end));
  return { id, slices: slices.map((slice) => ({ ...slice, position: end + slice.position })) };
}

/** Undefined if this store's copy is missing, or its header is corrupt. */
export async function readPackHeader(objects: ObjectStore, id: string): Promise<PackedSlice[] | undefined> {
  const readTo = (end: number) => objects.get(packKey(id), { start: 0, end });
  try {
    const guess = await readTo(headerGuessBytes);
    const start = guess && headerEnd(guess) > guess.length ? await readTo(headerEnd(guess)) : guess;
    const header = start && parsePackHeader(start);
    return header?.id === id ? header.slices : undefined;
  } catch (error) {
    if (error instanceof CorruptData) return undefined;
    throw error;
  }
}
