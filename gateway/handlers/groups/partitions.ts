// Kafka's messages nest partitions in topics, and the service takes and gives flat lists in the same order.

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
