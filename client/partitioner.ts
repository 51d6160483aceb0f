import { partitionForKey as partitionForBytes } from "../shared/kafka/partitioner.ts";
import { bytesOf } from "./bytes.ts";
import { check, invalidArgument, wholeFrom } from "./checks.ts";
import { dataOf } from "./producer-record.ts";

/** The partition that a record with this key goes to, here and with Kafka's Java producer. */
export function partitionForKey(key: string | Uint8Array, partitionCount: number): number {
  const data = dataOf(key, "The key");
  if (data === null) throw invalidArgument("The key is null, and a record with no key may go to any partition.");
  return partitionForBytes(bytesOf(data), check("partitionCount", partitionCount, wholeFrom(1)));
}
