import type { Context } from "../../shared/ports/context.ts";
import { producerClaims } from "../../shared/protocol/claims.ts";
import type { Replica } from "../../shared/protocol/head.ts";
import { type Head, replicaOn } from "../../shared/protocol/head.ts";
import { replaceSegments, type Segment } from "../../shared/protocol/segment.ts";
import { seal } from "../../shared/protocol/transitions.ts";
import { putDescription } from "../../shared/store/objects/document.ts";
import { type Catalog, putManifest, readCatalogEnds } from "../../shared/store/objects/manifests.ts";
import { BrokerError, blaming, type ReplicaView, Unreadable } from "../../shared/store/objects/replica-objects.ts";
import { transition } from "../../shared/store/table/heads.ts";
import { entriesBetween } from "../../shared/store/table/pages.ts";
import { findTopic } from "../../shared/store/table/topics.ts";
import { within } from "../../shared/waiting.ts";
import { type StoredState, snapshotFor, storedState } from "./producer-snapshots.ts";

/** How many segments one step builds or copies before it commits, so that an interruption loses little. */
export const segmentsPerCommitMax = 32;

/** A store that hangs must not keep an operator from deleting records. */
const keepProducersMsMax = 5_000;

export type CommitOptions = Readonly<{
  /** The replica that the segments come from. Its producer state is taken too, unless this one's is further on. */
  source?: Replica;
  /** That replica's manifest must also be unchanged. */
  needsSource?: boolean;
  /** Replaces the replica's own producer state, which is lost. */
  producers?: StoredState;
  /** Takes the producer state at least this far, whatever the segments cover. */
  producersTo?: number;
}>;

/**
 * Gives the replica a manifest with `replacements` in the place of what they cover. Undefined when another writer, an
 * election or garbage collection got there first, in which case the new objects are garbage.
 */
export async function commitSegments(
  view: ReplicaView,
  catalog: Catalog,
  replacements: readonly Segment[],
  options: CommitOptions = {},
): Promise<Head | undefined> {
  const { ctx, head: basis } = view;
  const { broker } = view.replica;
  const segments = replaceSegments(catalog.segments, replacements);
  const sealedEnd = Math.max(view.replica.sealedEnd, segments.at(-1)?.endOffset ?? 0);
  const held = options.producers ? undefined : catalog.manifest?.producers;
  const [topicVersion, producers] = await Promise.all([
    describeTopic(view, catalog),
    // A head in format 1 has never had an idempotent producer.
    basis.format < 2
      ? undefined
      : stateToStartFrom(view, options).then((from) =>
          snapshotFor(view, held, from, Math.max(sealedEnd, options.producersTo ?? 0)),
        ),
  ]);
  const { manifest, newChunks } = await putManifest(view, catalog, segments, { topicVersion, producers });
  const known = new Set([...catalog.segments, held].map((object) => object?.id));
  const newObjects = [...replacements, ...newChunks, ...(producers ? [producers] : [])]
    .map(({ id }) => id)
    .filter((id) => !known.has(id));
  const source = options.needsSource ? options.source?.broker : undefined;
  const plan = seal({ basis, broker, manifest: manifest.id, sealedEnd: manifest.sealedEnd, newObjects, source });
  const { head } = await transition(ctx, basis, plan);
  return replicaOn(head, broker)?.manifest === manifest.id ? head : undefined;
}

/**
 * Before unsealed records are deleted, takes the producer state past them on each replica in the ISR. It needs only the
 * entries, so it works when the records are lost. A replica that fails starts empty, and the deletion goes ahead.
 */
export async function keepProducerState(ctx: Context, head: Head, to: number): Promise<void> {
  const behind = head.replicas.filter(({ broker, sealedEnd }) => head.isr.includes(broker) && sealedEnd < to);
  const keeping = (head.format < 2 ? [] : behind).map(async (replica) => {
    const view = { ctx, head, replica };
    try {
      const hasProducers = (await storedState(view)).snapshot || (await hasProducerClaims(view, to));
      if (hasProducers) await commitSegments(view, await readCatalogEnds(view), [], { producersTo: to });
    } catch (error) {
      if (!(error instanceof BrokerError || error instanceof Unreadable)) throw error;
    }
  });
  await within(ctx.clock, keepProducersMsMax, Promise.all(keeping));
}

async function hasProducerClaims({ ctx, head, replica }: ReplicaView, to: number): Promise<boolean> {
  for await (const entry of entriesBetween(ctx, head, replica.sealedEnd, to)) {
    if (producerClaims(entry).length > 0) return true;
  }
  return false;
}

async function stateToStartFrom(view: ReplicaView, { source, producers }: CommitOptions): Promise<StoredState> {
  if (producers) return producers;
  const [ours, theirs] = await Promise.all([storedState(view), source && storedState({ ...view, replica: source })]);
  return theirs && theirs.end >= ours.end ? theirs : ours;
}

/** Whether the manifest, read as a checkpoint, would still show deleted records or old settings. */
export function isOutdated({ head }: ReplicaView, { manifest }: Catalog): boolean {
  if (!manifest) return head.visibleStart > 0;
  const listedFrom = (manifest.chunks[0] ?? manifest.segments[0])?.endOffset ?? Number.POSITIVE_INFINITY;
  return (
    manifest.visibleStart !== head.visibleStart ||
    manifest.topicVersion < head.settings.topicVersion ||
    listedFrom <= head.logStart
  );
}

/** Gives the version of the topic that the bucket's description is known to have reached. */
async function describeTopic({ ctx, head, replica }: ReplicaView, { manifest }: Catalog): Promise<number> {
  if (manifest && manifest.topicVersion >= head.settings.topicVersion) return manifest.topicVersion;
  const topic = await findTopic(ctx, head.id.topic);
  if (topic?.id !== head.id.topicId) return head.settings.topicVersion;
  await putDescription(ctx, replica.broker, topic).catch(blaming(replica.broker));
  return topic.version;
}
