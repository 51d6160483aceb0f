import { gunzipSync, gzipSync } from "node:zlib";
import { plainView } from "../bytes.ts";
import { type Compressor, expandsTooFar, undecodable } from "./compressor.ts";

export const gzip: Compressor = {
  compress: (plain) => [gzipSync(plain)],

  decompress(packed, bytesMax) {
    if (bytesMax < 1) throw expandsTooFar();
    try {
      return plainView(gunzipSync(packed, { maxOutputLength: bytesMax }));
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      if (code === "ERR_BUFFER_TOO_LARGE") throw expandsTooFar();
      throw code?.startsWith("Z_") ? undecodable("gzip", message) : error;
    }
  },
};
