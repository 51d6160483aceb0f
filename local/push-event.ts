import { check, checkOptions, list, natural, oneOf, text } from "../client/checks.ts";
import { ConsumedRecord } from "../client/consumed-record.ts";
import { encodeRecord, type ProducerRecord } from "../client/producer-record.ts";
import type { PushEvent } from "../client/push-event.ts";
import { KafkaEvent } from "../engine/push/event.ts";
import { type HeaderBytes, headerByteForms } from "../shared/protocol/groups/consumer.ts";

export const localSourceArn = "arn:aws:dynamodb:local:000000000000:table/cairnlog";

export type PushEventOptions = Readonly<{
  /** Default 0. */
  partition?: number;
  /** The first record's. Default 0. */
  offset?: number;
  headerBytes?: HeaderBytes;
}>;

const rules = { partition: natural, offset: natural, headerBytes: oneOf(...headerByteForms) };

/** The event that a handler would get for these records, written by the code that writes the real one. */
export function buildPushEvent(
  topic: string,
  records: readonly Omit<ProducerRecord, "partition">[],
  options: PushEventOptions = {},
): PushEvent {
  const { partition = 0, offset = 0, headerBytes = "unsigned" } = checkOptions("buildPushEvent()", options, rules);
  const place = { topic: check("topic", topic, text), partition };
  const event = new KafkaEvent({ sourceArn: localSourceArn, eventBytesMax: Infinity }, place, headerBytes);
  for (const [at, record] of check("records", records, list).entries()) {
    const unset = { offset: offset + at, timestamp: Date.now(), key: null, headers: [] };
    event.add(new ConsumedRecord(place, { ...unset, ...JSON.parse(encodeRecord(record).json) }), false);
  }
  return JSON.parse(event.toString());
}
