import type { ConsumedRecord } from "./consumed-record.ts";
import type { RetryOptions } from "./retry.ts";
import type { Isolation, PositionReset } from "./types.ts";

/** `signal` ends the loop without an error. `retryMs` has no limit by default, once the consumer has started. */
export type ReadOptions = RetryOptions &
  Readonly<{
    /** End where the partitions ended at the start. With `read_committed`, that is before any open transaction. */
    stopAtEnd?: boolean;
    /** End after this many records. */
    limit?: number;
    /** For one request. Default 500. */
    maxRecords?: number;
    /** Default `read_committed`. */
    isolation?: Isolation;
    /** Told when retention, a cut or a reset of the group moves the consumer. */
    onReset?: (reset: PositionReset) => void;
  }>;

export const defaultMaxRecords = 500;
export const longPollMs = 10_000;

export interface Consumer extends AsyncIterable<ConsumedRecord> {
  /** The same records as lists, none of them empty. */
  batches(): AsyncIterable<readonly ConsumedRecord[]>;
}

/** Where a partition ends for a reader. A server that knows no transactions sends no last stable offset. */
export function endOf(
  { highWatermark, lastStableOffset = highWatermark }: Readonly<{ highWatermark: number; lastStableOffset?: number }>,
  isolation: Isolation | undefined,
): number {
  return isolation === "read_uncommitted" ? highWatermark : lastStableOffset;
}
