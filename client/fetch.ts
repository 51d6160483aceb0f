import { partitionPath } from "./admin.ts";
import { ConsumedRecord } from "./consumed-record.ts";
import type { RetryOptions } from "./retry.ts";
import type { Transport } from "./transport.ts";
import type { Fetched, Isolation } from "./types.ts";

export type FetchOptions = RetryOptions &
  Readonly<{
    /** Default `earliest`. */
    offset?: number | "earliest" | "latest";
    /** In place of `offset`: the last `maxRecords` before this offset. For older ones, send `previousOffset`. */
    before?: number | "latest";
    maxRecords?: number;
    maxBytes?: number;
    /** How long to wait for a first record. */
    waitMs?: number;
    /** Read this broker's copy and no other. */
    replica?: number;
    /** From the fetch that gave `offset`. If the log was cut below it since, the error is `LOG_TRUNCATED`. */
    leaderEpoch?: number;
    /** Default `read_committed`. */
    isolation?: Isolation;
  }>;

export async function fetchRecords(
  transport: Transport,
  topic: string,
  partition: number,
  options: FetchOptions,
): Promise<Fetched<ConsumedRecord>> {
  const { offset, before, maxRecords, maxBytes, waitMs, replica, leaderEpoch, isolation } = options;
  const query = { encoding: "utf8", offset, before, maxRecords, maxBytes, waitMs, replica, leaderEpoch, isolation };
  const path = `${partitionPath(topic, partition)}/records`;
  const fetched = await transport.request<Fetched>({ method: "GET", path, query }, options);
  return { ...fetched, records: fetched.records.map((wire) => new ConsumedRecord({ topic, partition }, wire)) };
}
