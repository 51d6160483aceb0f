import { constants, gunzipSync, gzipSync } from "node:zlib";
import { copyOf, plainView } from "../bytes.ts";
import { type Compressor, expandsTooFar, undecodable } from "./compressor.ts";

export const gzip: Compressor = {
  compress: (plain) => [gzipSync(plain)],

  decompress(packed, bytesMax) {
    if (bytesMax < 1) throw expandsTooFar();
    try {
      const plain = gunzipSync(packed, { maxOutputLength: bytesMax });
      // A short result is a view that would keep a whole chunk of zlib's alive for as long as its records.
      return plain.length < constants.Z_DEFAULT_CHUNK ? copyOf(plain) : plainView(plain);
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      if (code === "ERR_BUFFER_TOO_LARGE") throw expandsTooFar();
      throw code?.startsWith("Z_") ? undecodable("gzip", message) : error;
    }
  },
};
