// Every seal and merge replaces objects. Left in the cache, the old ones would slowly fill it.
import type { ListKind } from "./manifest-shape.ts";
import type { Chunk, Manifest } from "./manifests.ts";
import { manifestKey, partitionFolder, segmentFiles, segmentKey } from "./object-keys.ts";
import { type CacheKey, inSlot, type ReplicaView, uncache } from "./replica-objects.ts";

/** A replica's manifests share a slot. */
export const cacheKeyOf = ({ head, replica }: ReplicaView, id: string, kind: ListKind): CacheKey => ({
  key: manifestKey(head.id, replica, id),
  slot: kind === "manifest" ? partitionFolder(head.id) : undefined,
});

/** For a list that is about to be cached: drops what the manifest before it names and it has replaced. */
export function uncacheReplaced(view: ReplicaView, next: Chunk | Manifest): void {
  if (!("chunks" in next)) return;
  const previous = inSlot<Manifest>(view, cacheKeyOf(view, next.id, "manifest"));
  if (!previous || previous.headVersion > next.headVersion) return;
  const { head, replica } = view;
  const kept = new Set([...next.chunks, ...next.segments].map(({ id }) => id));
  const isReplaced = ({ id }: Pick<Chunk, "id">) => !kept.has(id);
  for (const { id } of previous.chunks.filter(isReplaced)) uncache(view, manifestKey(head.id, replica, id));
  // A segment that has moved into a chunk is still there to be read.
  const chunkedTo = next.chunks.at(-1)?.endOffset ?? 0;
  for (const segment of previous.segments.filter((each) => isReplaced(each) && each.endOffset > chunkedTo)) {
    for (const file of segmentFiles) uncache(view, segmentKey(head.id, replica, segment, file));
  }
}
