import type { TopicPartition } from "../../engine/groups/commit.ts";
import type { LogRecord } from "../../shared/kafka/record.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";

/** Collects a poll's records, each with the id of its partition. */
export class ListSink {
  readonly list: (LogRecord & Readonly<{ id: PartitionId }>)[] = [];
  readonly #assignment: readonly PartitionId[];

  constructor(assignment: readonly PartitionId[]) {
    this.#assignment = assignment;
  }

  static open = (assignment: readonly PartitionId[]) => new ListSink(assignment);

  get count() {
    return this.list.length;
  }

  add(record: LogRecord, { topic, partition }: TopicPartition) {
    const id = this.#assignment.find((each) => each.topic === topic && each.partition === partition);
    if (!id) throw new RangeError(`a poll gave a record of ${topic}-${partition}, which is not assigned`);
    this.list.push({ ...record, id });
    return true;
  }
}

/** What a front passes to a poll. */
export const pollLimits = { maxBytes: 4_400_000, timeoutMs: 26_000, openSink: ListSink.open };
