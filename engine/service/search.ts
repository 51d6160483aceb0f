import { LogError } from "../../shared/errors.ts";
import { partitionForKey } from "../../shared/kafka/partitioner.ts";
import type { LogRecord } from "../../shared/kafka/record.ts";
import type { Isolation } from "../../shared/protocol/stability.ts";
import { partitionIn, requirePartition, requireTopic } from "../../shared/store/table/topics.ts";
import { type Scan, ScanBudget, scanBackwards } from "../leader/scan-backwards.ts";
import { operation, partitionScope, topicScope } from "./call.ts";

/** Most searches are for a key that was written lately, so the first read is small. */
const firstReadRecords = 2_000;

/** Where a search goes on. `before` is left out at a partition's end. */
export type SearchPosition = Readonly<{ partition: number; before?: number }>;

export type KeySearch = Readonly<{
  key: Uint8Array;
  /** By default the one that the key hashes to. */
  partition?: number | "all" | undefined;
  /** Every match. Otherwise only the newest in each partition. */
  history: boolean;
  isolation: Isolation;
  resume?: SearchPosition | undefined;
  /** False when the answer has no room for the record. */
  take(record: LogRecord, partition: number): boolean;
}>;

/** Gives `take` a key's records, a partition at a time and newest first. Returns a position while more may remain. */
export const searchByKey = operation(
  topicScope("consume"),
  async ({ ctx, signal }, { topic: name }, search: KeySearch): Promise<SearchPosition | undefined> => {
    const topic = await requireTopic(ctx, name);
    const count = topic.partitionCount;
    const isAll = search.partition === "all";
    const first = search.partition === "all" ? 0 : (search.partition ?? partitionForKey(search.key, count));
    const budget = new ScanBudget(ctx, signal);
    for (let position = search.resume ?? { partition: first }; ; ) {
      const { partition, before = Infinity } = position;
      const id = partitionIn(topic, partition);
      if (id instanceof LogError) throw id;
      let isFound = false;
      const take = (record: LogRecord) => {
        if (isFound) return false;
        if (record.key?.length !== search.key.length || Buffer.compare(record.key, search.key) !== 0) return true;
        if (!search.take(record, partition)) return false;
        isFound = !search.history;
        return true;
      };
      const scan = { id, before, records: firstReadRecords, isolation: search.isolation, take, isFull: () => isFound };
      const { head, from } = await scanBackwards(ctx, scan, budget);
      if (!isFound && from > head.visibleStart) return { partition, before: from };
      if (!isAll || partition + 1 === count) return undefined;
      position = { partition: partition + 1 };
      if (budget.isSpent) return position;
    }
  },
);

/** Gives `take` one partition's records before an offset, newest first. */
export const fetchBackwards = operation(
  partitionScope("consume"),
  async ({ ctx, signal }, { topic, partition }, scan: Omit<Scan, "id">) => {
    const { id } = await requirePartition(ctx, topic, partition);
    return scanBackwards(ctx, { ...scan, id }, new ScanBudget(ctx, signal));
  },
);
