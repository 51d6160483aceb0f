import { gzip } from "./compression/gzip.ts";
import { lz4 } from "./compression/lz4.ts";
import { snappy } from "./compression/snappy.ts";
import { zstd } from "./compression/zstd.ts";

/** Each codec in Kafka's framing. None does any work until it is first used. */
export const compressors = { gzip, snappy, lz4, zstd } as const;
