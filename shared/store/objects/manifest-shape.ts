import { CorruptData } from "../../kafka/record.ts";
import type { Segment } from "../../protocol/segment.ts";

type Check = (value: unknown) => boolean;

const whole: Check = Number.isSafeInteger;
const text: Check = (value) => typeof value === "string";
const optional = (check: Check) => (value: unknown) => value === undefined || check(value);
const listOf = (check: Check) => (value: unknown) => Array.isArray(value) && value.every(check);

/** Other fields are let through: a later release may add some. */
function having(fields: Readonly<Record<string, Check>>): Check {
  const checks = Object.entries(fields);
  return (value) => value instanceof Object && checks.every(([name, check]) => check(Reflect.get(value, name)));
}

const span = { id: text, baseOffset: whole, endOffset: whole, maxTimestamp: whole };

const segment = having({
  ...span,
  origin: text,
  records: whole,
  bytes: whole,
  indexCrc: whole,
  timeIndexCrc: whole,
  epochs: listOf((pair) => Array.isArray(pair) && pair.length === 2 && pair.every(whole)),
  firstTimestamp: whole,
  firstAppendedAt: optional(Number.isFinite),
  appendedAt: Number.isFinite,
  maxRecordTime: optional(Number.isFinite),
  cleanedTo: whole,
  deleteHorizon: (value) => value === null || whole(value),
  txnIndex: optional(having({ crc: whole, firstOffset: whole })),
  open: optional(
    listOf(having({ producerId: whole, producerEpoch: whole, serial: whole, firstOffset: whole, deadline: whole })),
  ),
} satisfies Record<keyof Segment, Check>);

const chunkFields = { id: text, segments: listOf(segment) };

const shapes = {
  chunk: having(chunkFields),
  manifest: having({
    ...chunkFields,
    chunks: listOf(having({ ...span, totals: optional(having({ bytes: whole, cleanedTo: whole, origins: whole })) })),
    partition: having({ topic: text, topicId: text, partition: whole }),
    broker: whole,
    assigned: listOf(whole),
    headVersion: whole,
    topicVersion: whole,
    leaderEpoch: whole,
    epochs: listOf(having({ epoch: whole, startOffset: whole, time: Number.isFinite })),
    visibleStart: whole,
    sealedEnd: whole,
    producers: optional(having({ id: text, origin: text, end: whole })),
  }),
};

export type ListKind = keyof typeof shapes;

/** A checksum shows that the bytes are as they were written, but not that they were written right. */
export function checkShape(list: unknown, kind: ListKind): void {
  if (!shapes[kind](list)) throw new CorruptData(`it lacks the fields of a ${kind}`);
}
