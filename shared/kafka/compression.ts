import { gunzipSync, gzipSync } from "node:zlib";
import { plainView } from "./bytes.ts";
import { type Codec, CorruptData } from "./record.ts";

export function compress(codec: Codec, plain: Uint8Array): Uint8Array[] {
  if (codec !== "gzip") throw new Error(`${codec} is not supported yet`);
  return [gzipSync(plain)];
}

export function decompress(codec: Codec, packed: Uint8Array, bytesMax: number): Uint8Array {
  if (codec !== "gzip") throw new Error(`${codec} is not supported yet`);
  try {
    return plainView(gunzipSync(packed, { maxOutputLength: bytesMax }));
  } catch (error) {
    throw new CorruptData(`The gzip data cannot be read: ${String(error)}`);
  }
}
