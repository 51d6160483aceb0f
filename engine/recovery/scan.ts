import { mapLimited } from "../../shared/concurrency.ts";
import type { Context } from "../../shared/ports/context.ts";
import { objectsOf } from "../../shared/ports/context.ts";
import type { KeyPage } from "../../shared/ports/objects.ts";
import type { BrokerId, PartitionId } from "../../shared/protocol/head.ts";
import type { Checkpoint } from "../../shared/protocol/recovery.ts";
import { hasTransactions } from "../../shared/protocol/segment.ts";
import type { Topic } from "../../shared/protocol/topic.ts";
import { decodeDocument, ifSound } from "../../shared/store/objects/document.ts";
import { type Chunk, formatOf, type Manifest, parseList } from "../../shared/store/objects/manifests.ts";
import {
  descriptionKey,
  manifestKey,
  packsFolder,
  parsePackKey,
  parseReplicaKey,
  partitionFolder,
  segmentKey,
} from "../../shared/store/objects/object-keys.ts";
import { readPackHeader } from "../../shared/store/objects/packs.ts";

/** A topic's folder on one broker. Without a readable description there is no telling how to keep its records. */
export type TopicFolder = Readonly<{ folder: string; topic: Topic | undefined }>;

/** `unsealed` counts the active objects, some of which may hold records that no segment does. */
export type ReplicaScan = Readonly<{ checkpoints: Checkpoint[]; unsealed: number }>;

const readsAtOnce = 16;

export async function scanTopics(ctx: Context, broker: BrokerId): Promise<TopicFolder[]> {
  const objects = objectsOf(ctx, broker);
  const listed = await listAll((cursor) => objects.listFolders("", cursor));
  const folders = listed.filter((folder) => folder !== packsFolder);
  return mapLimited(folders, readsAtOnce, async (folder) => {
    const key = `${folder}topic.json`;
    const topic = ifSound(await objects.get(key), (bytes) => decodeDocument<Topic>("topic description", bytes));
    return {
      folder,
      topic: topic && descriptionKey({ topic: topic.name, topicId: topic.id }) === key ? topic : undefined,
    };
  });
}

/** How many of the broker's packs have a slice of a partition. Like active objects, some may have been sealed. */
export async function scanPacks(ctx: Context, broker: BrokerId): Promise<(id: PartitionId) => number> {
  const objects = objectsOf(ctx, broker);
  const ids = (await listAll((cursor) => objects.list(packsFolder, cursor))).flatMap((key) => parsePackKey(key) ?? []);
  const counts = new Map<string, number>();
  await mapLimited(ids, readsAtOnce, async (id) => {
    for (const { topicId, partition } of (await readPackHeader(objects, id)) ?? []) {
      counts.set(`${topicId}/${partition}`, (counts.get(`${topicId}/${partition}`) ?? 0) + 1);
    }
  });
  return ({ topicId, partition }) => counts.get(`${topicId}/${partition}`) ?? 0;
}

export async function scanReplica(ctx: Context, broker: BrokerId, id: PartitionId): Promise<ReplicaScan> {
  const objects = objectsOf(ctx, broker);
  const keys = await listAll((cursor) => objects.list(partitionFolder(id), cursor));
  const listed = keys.flatMap((key) => {
    const parsed = parseReplicaKey(id, key);
    return parsed && key === manifestKey(id, parsed, parsed.object) ? [{ key, ...parsed }] : [];
  });
  const documents = await mapLimited(listed, readsAtOnce, async (each) => ({
    ...each,
    bytes: await objects.get(each.key),
  }));
  const chunks = new Map(
    documents.map(({ key, object, bytes }) => [
      key,
      ifSound(bytes, (sound) => parseList<Chunk>(sound, object, "chunk")),
    ]),
  );
  const present = new Set(keys);

  const checkpoints = documents.flatMap(({ object, since, bytes }) => {
    const manifest = ifSound(bytes, (sound) => parseList<Manifest>(sound, object, "manifest"));
    if (!manifest) return [];
    const { assigned, headVersion, leaderEpoch, epochs, visibleStart, sealedEnd } = manifest;
    const chunkOf = (chunk: string) => chunks.get(manifestKey(id, { since }, chunk));
    const segments = [...manifest.chunks.flatMap((chunk) => chunkOf(chunk.id)?.segments ?? []), ...manifest.segments];
    const missing = [
      ...manifest.chunks.filter((chunk) => !chunkOf(chunk.id)),
      ...segments.filter(
        (segment) =>
          !present.has(segmentKey(id, { since }, segment, "log")) ||
          (segment.txnIndex && !present.has(segmentKey(id, { since }, segment, "txnindex"))),
      ),
    ];
    // A log cannot have holes, so only the segments after the last missing one are usable.
    const start = missing.reduce(
      (max, { endOffset }) => Math.max(max, endOffset),
      segments[0]?.baseOffset ?? sealedEnd,
    );
    return [
      {
        broker,
        since,
        manifest: object,
        format: segments.some(hasTransactions) ? 2 : formatOf(manifest),
        hasTransactions: segments.some(hasTransactions),
        assigned,
        headVersion,
        leaderEpoch,
        epochs,
        visibleStart,
        start,
        sealedEnd,
      },
    ];
  });
  return { checkpoints, unsealed: keys.filter((key) => key.includes("/active/")).length };
}

async function listAll(list: (cursor: string | undefined) => Promise<KeyPage>): Promise<string[]> {
  const keys: string[] = [];
  let cursor: string | undefined;
  do {
    const page = await list(cursor);
    keys.push(...page.keys);
    cursor = page.cursor;
  } while (cursor !== undefined);
  return keys;
}
