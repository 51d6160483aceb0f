import { limits } from "../../limits.ts";
import { BatchTooLarge, type Codec, CorruptData } from "../record.ts";

export type Compressor = Readonly<{
  /** In pieces, which the caller joins behind a batch header. */
  compress(plain: Uint8Array): Uint8Array[];
  /** Throws CorruptData, or BatchTooLarge as soon as the output would pass `bytesMax`. */
  decompress(packed: Uint8Array, bytesMax: number): Uint8Array;
}>;

export function undecodable(codec: Codec, fault: string): CorruptData {
  return new CorruptData(`The ${codec} data cannot be read: ${fault}`);
}

export function expandsTooFar(): BatchTooLarge {
  return new BatchTooLarge(`Uncompressed, the records take more than ${limits.expandedBatchBytesMax} bytes`);
}
