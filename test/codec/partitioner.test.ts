import { expect, test } from "vitest";
import { murmur2, partitionForKey } from "../../shared/kafka/partitioner.ts";
import { text } from "./support.ts";

test.each([
  ["", 275646681, 1],
  ["21", -973932308, 0],
  ["abc", 479470107, 7],
  ["foobar", -790332482, 6],
  ["kafka", -798503068, 0],
  ["ключ", 2122343024, 4],
])("the key %j goes where Kafka's producer puts it", (key, hash, partition) => {
  expect(murmur2(text(key))).toBe(hash);
  expect(partitionForKey(text(key), 10)).toBe(partition);
});
