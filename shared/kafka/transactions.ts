import { encodeBatch } from "./batch.ts";
import { asTransactional, belongsToTransaction, producerOf } from "./batch-header.ts";
import { readInt64, writeInt64 } from "./bytes.ts";
import { type Batch, CorruptData } from "./record.ts";

type Marker = Readonly<{ producerId: number; producerEpoch: number; outcome: "commit" | "abort" }>;

type Aborted = Readonly<{ producerId: number; firstOffset: number; lastOffset: number; lastStableOffset: number }>;

/** The size of every control batch that `encodeMarker` makes. */
export const markerBytes = 78;

/** Kafka's control batch. Its key is a version and a type, and its value a version and a coordinator epoch. */
export function encodeMarker({ producerId, producerEpoch, outcome }: Marker, timestamp: number): Batch {
  const record = {
    key: Uint8Array.of(0, 0, 0, Number(outcome === "commit")),
    value: new Uint8Array(6),
    headers: [],
    timestamp,
  };
  return asTransactional(encodeBatch([record], { codec: "uncompressed" }), producerId, producerEpoch, true);
}

/** Gives a look-up of the transaction, among these, whose records a batch holds. */
export function abortedBy<T extends Aborted>(aborted: readonly T[]): (batch: Batch) => T | undefined {
  const byProducer = new Map<number, T[]>();
  for (const each of aborted) {
    const earlier = byProducer.get(each.producerId);
    if (earlier) earlier.push(each);
    else byProducer.set(each.producerId, [each]);
  }
  return (batch) => {
    const ranges = belongsToTransaction(batch) ? byProducer.get(producerOf(batch).producerId) : undefined;
    return ranges?.find(
      ({ firstOffset, lastOffset }) => firstOffset <= batch.baseOffset && batch.baseOffset < lastOffset,
    );
  };
}

/** Those of `aborted` that have records in `batches`. */
export function withRecordsIn<T extends Aborted>(batches: readonly Batch[], aborted: readonly T[]): T[] {
  const present = new Set(batches.map(abortedBy(aborted)));
  return aborted.filter((each) => present.has(each));
}

/** An int16 version, which is 0, and then these as int64s. */
const indexFields = ["producerId", "firstOffset", "lastOffset", "lastStableOffset"] as const;
const indexEntryBytes = 2 + 8 * indexFields.length;

export function buildTxnIndex(aborted: readonly Aborted[]): Uint8Array {
  const bytes = new Uint8Array(aborted.length * indexEntryBytes);
  for (const [index, entry] of aborted.entries()) {
    for (const [field, name] of indexFields.entries())
      writeInt64(bytes, index * indexEntryBytes + 2 + 8 * field, entry[name]);
  }
  return bytes;
}

export function readTxnIndex(bytes: Uint8Array): Aborted[] {
  if (bytes.length % indexEntryBytes !== 0) throw new CorruptData("it ends inside an entry");
  return Array.from({ length: bytes.length / indexEntryBytes }, (_, index) => {
    const read = (name: (typeof indexFields)[number]) =>
      readInt64(bytes, index * indexEntryBytes + 2 + 8 * indexFields.indexOf(name));
    return {
      producerId: read("producerId"),
      firstOffset: read("firstOffset"),
      lastOffset: read("lastOffset"),
      lastStableOffset: read("lastStableOffset"),
    };
  });
}
