// Where garbage collection looks. A listing gives keys that may be garbage, and decides nothing.

import { mapLimited } from "../../shared/concurrency.ts";
import type { KeyPage, ObjectStore } from "../../shared/ports/objects.ts";
import { type BrokerId, type Replica, replicaOn } from "../../shared/protocol/head.ts";
import { ifSound } from "../../shared/store/objects/document.ts";
import { parseList } from "../../shared/store/objects/manifests.ts";
import { partitionFolder, replicaFolder, segmentFiles, segmentKey } from "../../shared/store/objects/object-keys.ts";
import type { ReferencedObjects } from "./referenced-objects.ts";

export type Listing = (cursor: string | undefined) => Promise<KeyPage>;

const manifestsAtOnce = 16;

const idOf = (key: string): string => key.slice(key.lastIndexOf("/") + 1);

/**
 * Listings that find what a long log has dropped, without listing the segments that it keeps. They miss a segment that
 * is in no replaced manifest, as after a crash. Undefined for a short log, or if the broker still has an earlier copy.
 */
export async function recentListings(
  objects: ObjectStore,
  referenced: ReferencedObjects,
  broker: BrokerId,
): Promise<Listing[] | undefined> {
  const { head, skipped } = referenced;
  const replica = replicaOn(head, broker);
  if (!replica || skipped.length === 0) return undefined;
  const folder = replicaFolder(head.id, replica);
  const copies = await objects.listFolders(partitionFolder(head.id));
  if (copies.cursor !== undefined || copies.keys.some((copy) => copy !== folder)) return undefined;
  return [
    (cursor) => objects.list(`${folder}active/`, cursor),
    async (cursor) => {
      const page = await objects.list(`${folder}manifests/`, cursor);
      const replaced = page.keys.filter((key) => !referenced.named.has(idOf(key)));
      // The segments come first, so that a manifest is deleted only after those that it leads to.
      return { ...page, keys: [...(await segmentKeysIn(objects, replaced, referenced, replica)), ...replaced] };
    },
  ];
}

/** The files of the segments that replaced manifests and chunks list, less those that are known to be in use. */
async function segmentKeysIn(
  objects: ObjectStore,
  keys: readonly string[],
  { head, named }: ReferencedObjects,
  replica: Replica,
): Promise<Set<string>> {
  const found = new Set<string>();
  await mapLimited(keys, manifestsAtOnce, async (key) => {
    // A producer snapshot shares the folder, and does not parse as a list.
    const list = ifSound(await objects.get(key), (bytes) => parseList(bytes, idOf(key)));
    for (const segment of list?.segments ?? []) {
      if (!named.has(segment.id))
        for (const file of segmentFiles) found.add(segmentKey(head.id, replica, segment, file));
    }
  });
  return found;
}
