export const codecs = ["uncompressed", "gzip", "snappy", "lz4", "zstd"] as const;

/** In the order of Kafka's codec ids. */
export type Codec = (typeof codecs)[number];

export type RecordHeader = Readonly<{ key: string; value: Uint8Array | null }>;

export type NewRecord = Readonly<{
  key: Uint8Array | null;
  /** Null is a tombstone. */
  value: Uint8Array | null;
  headers: readonly RecordHeader[];
  timestamp: number;
}>;

export type LogRecord = NewRecord & Readonly<{ offset: number }>;

/** A v2 record batch whose CRC has been checked, with what its header says. */
export type Batch = Readonly<{
  bytes: Uint8Array;
  baseOffset: number;
  /** One past the last offset it covers. After compaction it may hold fewer records than offsets. */
  endOffset: number;
  leaderEpoch: number;
  count: number;
  maxTimestamp: number;
  codec: Codec;
  logAppendTime: boolean;
  /** When compaction may drop its tombstones, once it has been through a cleaning. */
  deleteHorizon: number | null;
}>;

/** Bytes that are not what their format says. The message names the fault. */
export class CorruptData extends Error {
  override readonly name: string = "CorruptData";
}

/** A batch that decompresses to more than is allowed. */
export class BatchTooLarge extends CorruptData {
  override readonly name = "BatchTooLarge";
}
