import { Admin } from "../../client/admin.ts";
import { ConsumedRecord } from "../../client/consumed-record.ts";
import { hasCode } from "../../client/errors.ts";
import type { EncodedRecord } from "../../client/producer-record.ts";
import { TopicConsumer } from "../../client/topic-consumer.ts";
import type { Transport } from "../../client/transport.ts";
import type { TopicPartition } from "../../client/types.ts";
import { shortHash } from "../../shared/hash.ts";

const fingerprintOf = ({ key, value }: ConsumedRecord) =>
  shortHash(16, `${key?.length},${value?.length}:`, key ?? "", value ?? "");

/**
 * Looks for records, in a row, from `floor` on: the only way to learn whether they were stored once the server has
 * forgotten their key. It cannot tell if they are not there and part of that range is gone, or if the key may not read.
 */
export async function findInLog(
  transport: Transport,
  place: TopicPartition,
  floor: number,
  records: readonly EncodedRecord[],
): Promise<"stored" | "absent" | "unknown"> {
  const { topic, partition } = place;
  const { logEndOffset } = await new Admin(transport).describePartition(topic, partition);
  if (logEndOffset === floor) return "absent";
  const wanted = records.map(({ json }) =>
    fingerprintOf(new ConsumedRecord(place, { key: null, headers: [], ...JSON.parse(json) })),
  );
  const recent: string[] = [];
  let seen = 0;
  try {
    const options = { topic, partitions: [partition], from: floor, stopAtEnd: true, retryMs: 0, onReset() {} };
    for await (const record of new TopicConsumer(transport, options)) {
      recent[seen++ % wanted.length] = fingerprintOf(record);
      if (seen >= wanted.length && wanted.every((print, at) => print === recent[(seen + at) % wanted.length])) {
        return "stored";
      }
    }
  } catch (error) {
    if (hasCode(error, "FORBIDDEN")) return "unknown";
    throw error;
  }
  return logEndOffset > floor && seen >= logEndOffset - floor ? "absent" : "unknown";
}
