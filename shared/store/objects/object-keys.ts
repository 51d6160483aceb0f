import type { Context } from "../../ports/context.ts";
import type { Head, PartitionId, Replica } from "../../protocol/head.ts";
import { objectId, objectIdRandomLength } from "../../protocol/head.ts";
import type { Segment } from "../../protocol/segment.ts";

/** Keeps the folder's name within a file system's 255 bytes. The id alone makes it unique. */
const nameLengthMax = 200;

export const segmentFiles = ["log", "index", "timeindex", "txnindex"] as const;

export type SegmentFile = (typeof segmentFiles)[number];

/** Overwritten by every test write. */
export const probeKey = "_probe";
/** Rewritten by each sweep, after a read to check that it is still there and not ahead of the table. */
export const canaryKey = "_canary";

/** No topic's folder can have this name, since those end in an id. */
export const packsFolder = "packs/";

export const packKey = (id: string): string => packsFolder + id;

export const parsePackKey = (key: string): string | undefined => /^packs\/([0-9a-z]+)$/.exec(key)?.[1];

export function topicFolder({ topic, topicId }: Pick<PartitionId, "topic" | "topicId">): string {
  return `${topic.slice(0, nameLengthMax)}-${topicId}/`;
}

export const descriptionKey = (id: Pick<PartitionId, "topic" | "topicId">): string => `${topicFolder(id)}topic.json`;

export const partitionFolder = (id: PartitionId): string => `${topicFolder(id)}${id.partition}/`;

type Copy = Pick<Replica, "since">;

export const replicaFolder = (id: PartitionId, copy: Copy): string => `${partitionFolder(id)}${copy.since}/`;

export const activeKey = (id: PartitionId, copy: Copy, object: string): string =>
  `${replicaFolder(id, copy)}active/${object}`;

export const manifestKey = (id: PartitionId, copy: Copy, object: string): string =>
  `${replicaFolder(id, copy)}manifests/${object}`;

export function segmentKey(
  id: PartitionId,
  copy: Copy,
  segment: Pick<Segment, "id" | "baseOffset">,
  file: SegmentFile,
) {
  return `${replicaFolder(id, copy)}segments/${segment.id}/${String(segment.baseOffset).padStart(20, "0")}.${file}`;
}

/** Undefined for a key that is not one of a replica's objects. Only a segment's file has a `baseOffset`. */
export function parseReplicaKey(id: PartitionId, key: string) {
  const pattern = /^(\d+)\/(?:active|manifests|segments)\/([0-9a-z]+)(?:\/(\d+)?|$)/;
  const [, since, object, baseOffset] = pattern.exec(key.slice(partitionFolder(id).length)) ?? [];
  return object ? { since: Number(since), object, baseOffset: baseOffset ? Number(baseOffset) : undefined } : undefined;
}

export function newObjectId(ctx: Context, head: Head): string {
  return objectId(head, ctx.clock.now(), ctx.random.text(objectIdRandomLength));
}
