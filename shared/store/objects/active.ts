import { joinBatches, splitBatches } from "../../kafka/batch.ts";
import { stampInto } from "../../kafka/batch-header.ts";
import { allocate } from "../../kafka/bytes.ts";
import { type Batch, CorruptData } from "../../kafka/record.ts";
import { encodeMarker } from "../../kafka/transactions.ts";
import type { Context } from "../../ports/context.ts";
import type { ByteRange } from "../../ports/objects.ts";
import { isMarkers } from "../../protocol/claims.ts";
import type { PartitionId, PlacedEntry } from "../../protocol/head.ts";
import { activeKey, packKey } from "./object-keys.ts";
import { putObject, type ReplicaView, readObject, Unreadable } from "./replica-objects.ts";

/** An entry's object: its batches as the producer's function stored them, before they had offsets. */
export type ActiveObject = Readonly<{ bytes: Uint8Array; batches: readonly Batch[] }>;

/** How many active objects one function reads or writes at a time. Within the SDK's fifty sockets. */
export const activeObjectsAtOnce = 48;

/** From the entry's pack, or else from the replica's own object. A pack is deleted only after those exist. */
export async function readActive(view: ReplicaView, entry: PlacedEntry): Promise<ActiveObject> {
  const { ctx, head, replica } = view;
  const { objectId, position, offset } = entry;
  const parse = (bytes: Uint8Array) => {
    const batches = splitBatches(bytes);
    const count = batches.reduce((sum, batch) => sum + batch.count, 0);
    if (bytes.length !== entry.bytes || count !== entry.count) throw new CorruptData("it is not what its entry says");
    return { bytes, batches };
  };
  if (isMarkers(entry)) {
    return parse(
      joinBatches(entry.claims.flatMap((claim) => (claim.kind === "marker" ? encodeMarker(claim, entry.time) : []))),
    );
  }
  const written = view.anyCopy ? ctx.caches.slices?.get(sliceName(head.id, objectId)) : undefined;
  if (written) return parse(written);
  const readOwn = () => readObject(view, { key: activeKey(head.id, replica, objectId), offset, parse });
  if (position === null) return readOwn();
  const range = { start: position, end: position + entry.bytes };
  return readObject(view, { key: packKey(objectId), range, offset, parse }).catch((error: unknown) => {
    if (error instanceof Unreadable) return readOwn();
    throw error;
  });
}

/** Stores a slice as the replica's own object. One that is corrupt is left out, for the scrub to find and repair. */
export async function copyOutOfPack(view: ReplicaView, objectId: string, range: ByteRange): Promise<void> {
  const parse = (bytes: Uint8Array) => {
    if (bytes.length !== range.end - range.start) throw new CorruptData("it is cut short");
    splitBatches(bytes);
    return bytes;
  };
  try {
    const bytes = await readObject(view, { key: packKey(objectId), range, offset: view.head.logStart, parse });
    await putObject(view, activeKey(view.head.id, view.replica, objectId), bytes);
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
  }
}

/** Lets a long-lived process serve what it has just written without a GET. */
export function rememberSlice(ctx: Context, id: PartitionId, objectId: string, bytes: Uint8Array): void {
  ctx.caches.slices?.set(sliceName(id, objectId), bytes);
}

const sliceName = (id: PartitionId, objectId: string) => `${id.topicId}/${id.partition}/${objectId}`;

export async function putActive(view: ReplicaView, entry: PlacedEntry, bytes: Uint8Array): Promise<void> {
  if (!isMarkers(entry)) await putObject(view, activeKey(view.head.id, view.replica, entry.objectId), bytes);
}

/** The entry's batches with their true offsets and epoch, end to end in `into`. */
export async function readStamped(view: ReplicaView, entry: PlacedEntry, into?: Uint8Array): Promise<Batch[]> {
  const { batches } = await readActive(view, entry);
  const bytes = into ?? allocate(entry.bytes);
  let [next, end] = [entry.offset, 0];
  return batches.map((batch) => {
    next += batch.count;
    end += batch.bytes.length;
    return stampInto(bytes.subarray(end - batch.bytes.length, end), batch, next - batch.count, entry.epoch);
  });
}
