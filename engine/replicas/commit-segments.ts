import { type BrokerId, type Head, replicaOn } from "../../shared/protocol/head.ts";
import { replaceSegments, type Segment } from "../../shared/protocol/segment.ts";
import { seal } from "../../shared/protocol/transitions.ts";
import { putDescription } from "../../shared/store/objects/document.ts";
import { type Catalog, putManifest } from "../../shared/store/objects/manifests.ts";
import { blaming, type ReplicaView } from "../../shared/store/objects/replica-objects.ts";
import { transition } from "../../shared/store/table/heads.ts";
import { findTopic } from "../../shared/store/table/topics.ts";

/** How many segments one step builds or copies before it commits, so that an interruption loses little. */
export const segmentsPerCommitMax = 32;

/**
 * Gives the replica a manifest with `replacements` in the place of what they cover. Undefined when another writer, an
 * election or the collector got there first, in which case the new objects are garbage.
 */
export async function commitSegments(
  view: ReplicaView,
  catalog: Catalog,
  replacements: readonly Segment[],
  source?: BrokerId,
): Promise<Head | undefined> {
  const { ctx, head: basis } = view;
  const { broker } = view.replica;
  const segments = replaceSegments(catalog.segments, replacements);
  const { manifest, newChunks } = await putManifest(view, catalog, segments, await describeTopic(view, catalog));
  const known = new Set(catalog.segments.map((segment) => segment.id));
  const newObjects = [...replacements, ...newChunks].map(({ id }) => id).filter((id) => !known.has(id));
  const plan = seal({ basis, broker, manifest: manifest.id, sealedEnd: manifest.sealedEnd, newObjects, source });
  const { head } = await transition(ctx, basis, plan);
  return replicaOn(head, broker)?.manifest === manifest.id ? head : undefined;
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
