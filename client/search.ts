import { topicPath } from "./admin.ts";
import { bytesOf, toBase64 } from "./bytes.ts";
import { invalidArgument } from "./checks.ts";
import { ConsumedRecord } from "./consumed-record.ts";
import { dataOf } from "./producer-record.ts";
import type { RetryOptions } from "./retry.ts";
import type { Transport } from "./transport.ts";
import type { Isolation, TopicPartition, WireRecord } from "./types.ts";

export type SearchOptions = RetryOptions &
  Readonly<{
    /**
     * By default the one that the key hashes to. Use `"all"` if partitions were added, or a producer placed the key by
     * another rule, as librdkafka does.
     */
    partition?: number | "all";
    /** Default `read_committed`. */
    isolation?: Isolation;
  }>;

export type SearchPage = Readonly<{ records: readonly (WireRecord & TopicPartition)[]; nextCursor?: string }>;

/** A key's records, a partition at a time and newest first. Without `history`, only each partition's newest. */
export async function* searchByKey(
  transport: Transport,
  topic: string,
  key: string | Uint8Array,
  { history, ...options }: SearchOptions & Readonly<{ history: boolean }>,
): AsyncGenerator<ConsumedRecord, void> {
  const data = dataOf(key, "The key");
  if (data === null) throw invalidArgument("The key is null, and records with no key cannot be searched for.");
  const { partition, isolation } = options;
  const query = { key: toBase64(bytesOf(data)), encoding: "base64", partition, isolation, history };
  const path = `${topicPath(topic)}/keys`;
  let cursor: string | undefined;
  do {
    const page: SearchPage = await transport.request({ method: "GET", path, query: { ...query, cursor } }, options);
    for (const wire of page.records) yield new ConsumedRecord(wire, { ...wire, encoding: "base64" });
    cursor = page.nextCursor;
  } while (cursor !== undefined);
}

/** Offsets order the records of one partition only, so among several the timestamp decides. */
export async function latestOf(records: AsyncIterable<ConsumedRecord>): Promise<ConsumedRecord | undefined> {
  let latest: ConsumedRecord | undefined;
  for await (const record of records) if (!latest || record.timestamp > latest.timestamp) latest = record;
  return latest;
}
