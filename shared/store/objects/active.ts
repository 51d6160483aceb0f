import { splitBatches, stampBatch } from "../../kafka/batch.ts";
import { type Batch, CorruptData } from "../../kafka/record.ts";
import type { PlacedEntry } from "../../protocol/head.ts";
import { activeKey } from "./object-keys.ts";
import { putObject, type ReplicaView, readObject } from "./replica-objects.ts";

/** An entry's object: its batches as the producer's function stored them, before they had offsets. */
export type ActiveObject = Readonly<{ bytes: Uint8Array; batches: readonly Batch[] }>;

/** How many active objects one function reads or writes at a time. Within the SDK's fifty sockets. */
export const activeObjectsAtOnce = 48;

export function readActive(view: ReplicaView, entry: PlacedEntry): Promise<ActiveObject> {
  return readObject(view, {
    key: activeKey(view.head.id, view.replica, entry.objectId),
    offset: entry.offset,
    parse(bytes) {
      const batches = splitBatches(bytes);
      const count = batches.reduce((sum, batch) => sum + batch.count, 0);
      if (bytes.length !== entry.bytes || count !== entry.count) throw new CorruptData("it is not what its entry says");
      return { bytes, batches };
    },
  });
}

export function putActive(view: ReplicaView, entry: PlacedEntry, bytes: Uint8Array): Promise<void> {
  return putObject(view, activeKey(view.head.id, view.replica, entry.objectId), bytes);
}

/** The entry's batches with their true offsets and epoch. */
export async function readStamped(view: ReplicaView, entry: PlacedEntry): Promise<Batch[]> {
  let next = entry.offset;
  return (await readActive(view, entry)).batches.map((batch) => {
    next += batch.count;
    return stampBatch(batch, next - batch.count, entry.epoch);
  });
}
