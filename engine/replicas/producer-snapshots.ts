import { CorruptData } from "../../shared/kafka/record.ts";
import { isMarkers, noSequence, producerClaims } from "../../shared/protocol/claims.ts";
import { epochEnd } from "../../shared/protocol/epoch-history.ts";
import { foldEntry, type Producer, type Producers, truncateProducers } from "../../shared/protocol/producers.ts";
import { decodeDocument, encodeDocument } from "../../shared/store/objects/document.ts";
import { type ProducerSnapshot, readManifest } from "../../shared/store/objects/manifests.ts";
import { manifestKey, newObjectId } from "../../shared/store/objects/object-keys.ts";
import { putObject, type ReplicaView, readObject } from "../../shared/store/objects/replica-objects.ts";
import { entriesBetween } from "../../shared/store/table/pages.ts";

// A manifest names an object with the partition's producer state, which outlives the segments that retention removes.

/** What one replica knows of the producer state: a snapshot, or else that it is empty, as of the offset `end`. */
export type StoredState = Readonly<{ view: ReplicaView; snapshot: ProducerSnapshot | undefined; end: number }>;

type SnapshotBody = Readonly<{ id: string; producers: readonly (readonly [number, Producer])[] }>;

export async function storedState(view: ReplicaView): Promise<StoredState> {
  const manifest = await readManifest(view);
  const snapshot = manifest?.producers;
  // A snapshot may be ahead of its replica's segments, and an unclean election may have truncated the log below it.
  const end = snapshot ? Math.min(snapshot.end, epochEnd(view.head, manifest.leaderEpoch)) : -1;
  // If the log's start has passed the snapshot, the batches in between are unknown, and old sequences would mislead.
  return end >= view.replica.sealedEnd ? { view, snapshot, end } : emptyState(view);
}

export const emptyState = (view: ReplicaView): StoredState => ({
  view,
  snapshot: undefined,
  end: view.replica.sealedEnd,
});

export async function readProducers({ view, snapshot, end }: StoredState): Promise<Producers> {
  if (!snapshot) return new Map();
  const producers = await readObject(view, {
    key: manifestKey(view.head.id, view.replica, snapshot.id),
    offset: view.head.logStart,
    parse(bytes) {
      const body = decodeDocument<SnapshotBody>("producer snapshot", bytes);
      if (body.id !== snapshot.id) throw new CorruptData("it is another document");
      return new Map(body.producers);
    },
  });
  return end < snapshot.end ? truncateProducers(producers, end) : producers;
}

/**
 * The snapshot for a replica's next manifest: `from`, which may be another replica's state, taken forward to at least
 * the offset `to`. It stores a new object only if `held`, the one that the replica has, will not do.
 */
export async function snapshotFor(
  view: ReplicaView,
  held: ProducerSnapshot | undefined,
  from: StoredState,
  to: number,
): Promise<ProducerSnapshot | undefined> {
  const { ctx, head, replica } = view;
  const end = Math.max(from.end, to);
  let folded: Producers | undefined;
  for await (const entry of entriesBetween(ctx, head, from.end, to)) {
    const hasSequences = producerClaims(entry).some(
      (claim) => claim.kind === "sequence" && claim.firstSequence !== noSequence,
    );
    if (!hasSequences && !(isMarkers(entry) && (folded || from.snapshot))) continue;
    folded ??= await readProducers(from);
    foldEntry(folded, entry, ctx.tuning);
  }
  if (!folded && !from.snapshot) return undefined;
  const origin = !folded && from.snapshot?.end === from.end ? from.snapshot.origin : undefined;
  if (held && held.origin === origin) return { ...held, end };

  const id = newObjectId(ctx, head);
  const body: SnapshotBody = { id, producers: [...(folded ?? (await readProducers(from)))] };
  await putObject(view, manifestKey(head.id, replica, id), encodeDocument("producer snapshot", body));
  return { id, origin: origin ?? id, end };
}
