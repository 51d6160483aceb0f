import type { ConsumedRecord } from "./consumed-record.ts";
import type { RetryOptions } from "./retry.ts";
import type { PositionReset } from "./types.ts";

/** `signal` ends the loop without an error. `retryMs` has no limit by default, once the consumer has started. */
export type ReadOptions = RetryOptions &
  Readonly<{
    /** End at the high watermarks that the partitions had at the start. */
    stopAtEnd?: boolean;
    /** End after this many records. */
    limit?: number;
    /** For one request. Default 500. */
    maxRecords?: number;
    /** Told when retention, a cut or a reset of the group moves the consumer. */
    onReset?: (reset: PositionReset) => void;
  }>;

export const defaultMaxRecords = 500;
export const longPollMs = 10_000;

export interface Consumer extends AsyncIterable<ConsumedRecord> {
  /** The same records as lists, none of them empty. */
  batches(): AsyncIterable<readonly ConsumedRecord[]>;
}
