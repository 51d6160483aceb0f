import type { Context } from "../../shared/ports/context.ts";
import { type BrokerId, type Head, isComplete, replicaOn } from "../../shared/protocol/head.ts";
import { endOf } from "../../shared/protocol/lineage.ts";
import { timeOfObject } from "../../shared/protocol/object-id.ts";
import { readCatalog } from "../../shared/store/manifests.ts";
import { parseReplicaKey } from "../../shared/store/object-keys.ts";
import { readEntries } from "../../shared/store/pages.ts";

const entriesPerRead = 4_096;

/** One head's verdict on one broker's objects. */
export type Survey = Readonly<{ head: Head; named: ReadonlySet<string> }>;

/** For an object that the head does not name: the floor from which it may be deleted. */
export function judge({ head, named }: Survey, broker: BrokerId, key: string, heldUntil: number) {
  const parsed = parseReplicaKey(head.id, key);
  if (!parsed || timeOfObject(parsed.object) <= heldUntil) return undefined;
  const replica = replicaOn(head, broker);
  if (parsed.since === replica?.since) {
    return named.has(parsed.object) ? undefined : { key, floorNeeded: timeOfObject(parsed.object) };
  }
  // A later folder belongs to a copy that this head knows nothing of. An earlier one is kept until it is not needed.
  const isObsolete = parsed.since <= head.leaderEpoch && (!replica || isComplete(head, replica));
  return { key, floorNeeded: isObsolete ? 0 : Number.POSITIVE_INFINITY };
}

export async function surveyOf(ctx: Context, head: Head, broker: BrokerId): Promise<Survey> {
  const replica = replicaOn(head, broker);
  if (!replica) return { head, named: new Set() };
  const { chunks, segments } = await readCatalog({ ctx, head, replica });
  const named = new Set([...chunks, ...segments].map(({ id }) => id));
  if (replica.manifest) named.add(replica.manifest);
  // To the log's end, not the replica's: a copy may be stored and not yet recorded.
  for (let next = replica.sealedEnd; next < head.logEnd; ) {
    for (const entry of await readEntries(ctx, head, next, head.logEnd, entriesPerRead)) {
      named.add(entry.objectId);
      next = endOf(entry);
    }
  }
  return { head, named };
}
