import type { Context } from "../../shared/ports/context.ts";
import { endOf } from "../../shared/protocol/epoch-history.ts";
import {
  type BrokerId,
  type Head,
  isComplete,
  type Replica,
  replicaOn,
  timeOfObject,
} from "../../shared/protocol/head.ts";
import { readCatalogEnds, readChunks, type Span } from "../../shared/store/objects/manifests.ts";
import { activeKey, parseReplicaKey } from "../../shared/store/objects/object-keys.ts";
import { readEntries } from "../../shared/store/table/pages.ts";
import type { Deadline } from "../../shared/waiting.ts";

const entriesPerRead = 4_096;
/** Bounds the memory and the time that listing the referenced objects takes. */
const entryReadsMax = 32;

/** The objects on one broker that one head refers to. */
export type ReferencedObjects = Readonly<{
  head: Head;
  named: ReadonlySet<string>;
  /** The chunks whose segments are not among `named`. */
  skipped: readonly Span[];
  /** False if the replica's entries were not all read. Any of its active objects may then be needed. */
  knowsActive: boolean;
}>;

/** The keys that nothing refers to, each with the GC floor that must be reached before it is deleted. */
export async function garbageAmong(
  ctx: Context,
  referenced: ReferencedObjects,
  broker: BrokerId,
  keys: readonly string[],
  heldUntil: number,
) {
  const { head, skipped } = referenced;
  const unnamed = keys.flatMap((key) => asGarbage(referenced, broker, key, heldUntil) ?? []);
  // A segment can only be listed in the chunk that covers its base offset.
  const covering = skipped.filter((chunk) =>
    unnamed.some(({ baseOffset = -1 }) => chunk.baseOffset <= baseOffset && baseOffset < chunk.endOffset),
  );
  const replica = replicaOn(head, broker);
  const chunks = replica ? await readChunks({ ctx, head, replica }, covering) : [];
  const listed = new Set(chunks.flatMap(({ segments }) => segments.map(({ id }) => id)));
  return unnamed.filter(({ object }) => !listed.has(object));
}

function asGarbage({ head, named, knowsActive }: ReferencedObjects, broker: BrokerId, key: string, heldUntil: number) {
  const parsed = parseReplicaKey(head.id, key);
  if (!parsed || timeOfObject(parsed.object) <= heldUntil) return undefined;
  const replica = replicaOn(head, broker);
  if (parsed.since === replica?.since) {
    if (named.has(parsed.object)) return undefined;
    const mayBeNeeded = !knowsActive && key === activeKey(head.id, replica, parsed.object);
    return { ...parsed, key, floorNeeded: mayBeNeeded ? Number.POSITIVE_INFINITY : timeOfObject(parsed.object) };
  }
  // A later folder belongs to a copy that this head knows nothing of. An earlier one is kept until it is not needed.
  const isObsolete = parsed.since <= head.leaderEpoch && (!replica || isComplete(head, replica));
  return { ...parsed, key, floorNeeded: isObsolete ? 0 : Number.POSITIVE_INFINITY };
}

/** Undefined if the deadline came first. */
export async function referencedObjects(
  ctx: Context,
  head: Head,
  broker: BrokerId,
  deadline: Deadline,
): Promise<ReferencedObjects | undefined> {
  const replica = replicaOn(head, broker);
  if (!replica) return { head, named: new Set(), skipped: [], knowsActive: true };
  const { manifest, chunks, segments, skipped } = await readCatalogEnds({ ctx, head, replica });
  const named = new Set([...chunks, ...skipped, ...segments].map(({ id }) => id));
  if (replica.manifest) named.add(replica.manifest);
  if (manifest?.producers) named.add(manifest.producers.id);
  if (isLeftBehind(head, replica)) return { head, named, skipped, knowsActive: false };
  // To the log's end, not the replica's: a copy may be stored and not yet recorded.
  for (let next = replica.sealedEnd, reads = 0; next < head.logEnd; reads++) {
    if (reads === entryReadsMax) return { head, named, skipped, knowsActive: false };
    if (reads > 0 && deadline.passed) return undefined;
    for (const entry of await readEntries(ctx, head, next, head.logEnd, entriesPerRead)) {
      named.add(entry.objectId);
      next = endOf(entry);
    }
  }
  return { head, named, skipped, knowsActive: true };
}

/**
 * Its entries past `sealedEnd` grow for as long as it is away, and it will replace them with segments on its return.
 */
function isLeftBehind(head: Head, { broker, sealedEnd }: Replica): boolean {
  return !head.isr.includes(broker) && head.replicas.some((other) => other.sealedEnd > sealedEnd);
}
