// Kafka's messages nest partitions in topics, and the service takes and gives flat lists in the same order.
import { unknownEpoch } from "../../../shared/protocol/groups/cursor.ts";

type Nested<Partition> = readonly Readonly<{ name: string; partitions: readonly Partition[] }>[];
type Indexed = Readonly<{ partitionIndex: number }>;

export const flatten = <Partition extends Indexed>(topics: Nested<Partition>) =>
  topics.flatMap(({ name, partitions }) =>
    partitions.map((sent) => ({ topic: name, partition: sent.partitionIndex, sent })),
  );

/** `answer` gets each partition's place in the flat list. */
export function nest<Answer>(topics: Nested<Indexed>, answer: (at: number) => Answer): Nested<Indexed & Answer> {
  let at = 0;
  return topics.map(({ name, partitions }) => ({
    name,
    partitions: partitions.map(({ partitionIndex }) => ({ partitionIndex, ...answer(at++) })),
  }));
}

type Commit = Indexed &
  Readonly<{ committedOffset: number; committedLeaderEpoch: number; committedMetadata: string | null }>;

export const commitsIn = (topics: Nested<Commit>) =>
  flatten(topics).map(({ topic, partition, sent }) => ({
    topic,
    partition,
    offset: sent.committedOffset,
    leaderEpoch: Math.max(unknownEpoch, sent.committedLeaderEpoch),
    metadata: sent.committedMetadata ?? "",
  }));
