import { type MarkerClaim, noSequence, producerClaims, type Sequence, type SequenceClaim } from "./claims.ts";
import type { PlacedEntry } from "./head.ts";

export type ProducerBatch = Readonly<{ firstSequence: number; count: number; offset: number }>;

export type Producer = Readonly<{
  epoch: number;
  /** Its latest batches in this epoch, oldest first. */
  batches: readonly ProducerBatch[];
  /** When it last wrote. */
  time: number;
  inTransaction?: boolean;
}>;

/** A partition's idempotent producers by id, the one that wrote longest ago first. */
export type Producers = Map<number, Producer>;

export type ProducerLimits = Readonly<{ idempotenceWindowMs: number; producersMax: number }>;

/** As many as a Kafka client may have in flight. */
const batchesKept = 5;
/** After the largest int32, sequences start again at 0. */
const sequenceCount = 2 ** 31;

export type SequenceCheck = Readonly<
  | { kind: "next" | "unknownProducer" | "staleEpoch" }
  | { kind: "duplicate"; offset: number }
  | { kind: "outOfOrder"; expected: number }
>;

/** Kafka's rules, in Kafka's order. */
export function checkSequence(producer: Producer | undefined, sent: Sequence, count: number): SequenceCheck {
  if (!producer) return { kind: "unknownProducer" };
  if (sent.producerEpoch < producer.epoch) return { kind: "staleEpoch" };
  const batches = sent.producerEpoch === producer.epoch ? producer.batches : [];
  const original = batches.findLast((batch) => batch.firstSequence === sent.firstSequence && batch.count === count);
  if (original) return { kind: "duplicate", offset: original.offset };
  const last = batches.at(-1);
  const expected = last ? (last.firstSequence + last.count) % sequenceCount : 0;
  return sent.firstSequence === expected ? { kind: "next" } : { kind: "outOfOrder", expected };
}

/** For two batches of one epoch. Sequences wrap, so the shorter way round decides. */
export function comesAfter(batch: Sequence, other: Sequence): boolean {
  const ahead = (batch.firstSequence - other.firstSequence + sequenceCount) % sequenceCount;
  return ahead > 0 && ahead < sequenceCount / 2;
}

export function withBatch(
  producer: Producer | undefined,
  sent: Sequence,
  at: Omit<ProducerBatch, "firstSequence">,
  time: number,
): Producer {
  const earlier = producer?.epoch === sent.producerEpoch ? producer.batches.slice(1 - batchesKept) : [];
  return { epoch: sent.producerEpoch, batches: [...earlier, { firstSequence: sent.firstSequence, ...at }], time };
}

export const hasExpired = (producer: Producer, now: number, limits: ProducerLimits): boolean =>
  now - producer.time > limits.idempotenceWindowMs;

/** Takes `producers` past one more entry. It changes the map in place, since that may hold thousands. */
export function foldEntry(producers: Producers, entry: PlacedEntry, limits: ProducerLimits): void {
  for (const claim of producerClaims(entry)) {
    const producer = afterClaim(producers.get(claim.producerId), claim, entry);
    producers.delete(claim.producerId);
    if (producer) producers.set(claim.producerId, producer);
  }
  for (const [id, producer] of producers) {
    const isExpired = hasExpired(producer, entry.time, limits);
    if (producers.size <= limits.producersMax && !isExpired) break;
    if (isExpired || !producer.inTransaction) producers.delete(id);
  }
}

/** Undefined for a transaction that was sent in one request, so that it evicts no real producer. */
function afterClaim(
  producer: Producer | undefined,
  claim: SequenceClaim | MarkerClaim,
  { offset, time }: PlacedEntry,
): Producer | undefined {
  if (claim.kind === "marker") {
    // Sequences go on across transactions, unless the marker has a new epoch, which fences the producer.
    const isFenced = producer && claim.producerEpoch > producer.epoch;
    return isFenced
      ? { epoch: claim.producerEpoch, batches: [], time }
      : producer && { ...producer, time, inTransaction: false };
  }
  if (claim.firstSequence === noSequence) return undefined;
  const next = withBatch(producer, claim, { count: claim.count, offset: offset + claim.offsetDelta }, time);
  return claim.transaction ? { ...next, inTransaction: true } : next;
}

/** The state of a log that an unclean election has truncated at `end`. A producer with no batch left is unknown. */
export function truncateProducers(producers: Producers, end: number): Producers {
  const kept: Producers = new Map();
  for (const [id, producer] of producers) {
    const batches = producer.batches.filter(({ offset }) => offset < end);
    if (batches.length > 0) kept.set(id, { ...producer, batches });
  }
  return kept;
}

/** Undefined if it has written nothing in its present epoch. */
export function lastSequenceOf({ batches }: Producer): number | undefined {
  const last = batches.at(-1);
  return last && (last.firstSequence + last.count - 1) % sequenceCount;
}
