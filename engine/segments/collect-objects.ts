import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import { objectsOf } from "../../shared/ports/context.ts";
import { keysPerCallMax } from "../../shared/ports/objects.ts";
import type { BrokerId, Head } from "../../shared/protocol/head.ts";
import { whyBehind } from "../../shared/protocol/restore-guard.ts";
import { raiseFloor } from "../../shared/protocol/transitions.ts";
import { readCanary } from "../../shared/store/objects/document.ts";
import { partitionFolder } from "../../shared/store/objects/object-keys.ts";
import { transition } from "../../shared/store/table/heads.ts";
import { readRestoreGuard } from "../../shared/store/table/restore-guard.ts";
import type { Coverage } from "../../shared/store/table/schedule.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { type Listing, recentListings } from "./garbage-listings.ts";
import { garbageAmong, type ReferencedObjects, referencedObjects } from "./referenced-objects.ts";

/** `cursor` is set if the deadline came first: where the listing goes on, or null for its start. */
export type Swept = Readonly<{ head: Head; leftSome: boolean; cursor?: string | null }> & Coverage;

/** `from` is the cursor of a listing of all the partition's objects that ran out of time. */
export type Scope = Readonly<{ broker: BrokerId; listsAll: boolean; from: string | undefined }>;

type Collection = Readonly<{ ctx: Context; broker: BrokerId; heldUntil: number; deadline: Deadline }>;

/** Deletes a partition's garbage from one broker. */
export async function collectObjects(ctx: Context, start: Head, scope: Scope, deadline: Deadline): Promise<Swept> {
  const { broker, listsAll, from } = scope;
  const objects = objectsOf(ctx, broker);
  const collection = { ctx, broker, heldUntil: await holdOn(ctx, broker), deadline };
  let referenced = await referencedObjects(ctx, start, broker, deadline);
  if (!referenced) return { head: start, leftSome: true, skippedChunks: 0, isPartial: false, cursor: from ?? null };
  const skippedChunks = referenced.skipped.length;
  const recent = listsAll || from !== undefined ? undefined : await recentListings(objects, referenced, broker);
  if (!recent) {
    const everything: Listing = (cursor) => objects.list(partitionFolder(start.id), cursor);
    const { referenced: last, ...swept } = await collectListed(collection, referenced, everything, from);
    return { ...swept, head: last.head, skippedChunks, isPartial: false };
  }
  let leftSome = false;
  for (const listing of recent) {
    const swept = await collectListed(collection, referenced, listing, undefined);
    // These hold little but garbage, so the next collection loses nothing by starting them again.
    leftSome ||= swept.leftSome || swept.cursor !== undefined;
    ({ referenced } = swept);
  }
  return { head: referenced.head, leftSome, skippedChunks, isPartial: true };
}

async function collectListed(
  { ctx, broker, heldUntil, deadline }: Collection,
  first: ReferencedObjects,
  listing: Listing,
  from: string | undefined,
): Promise<Readonly<{ referenced: ReferencedObjects; leftSome: boolean; cursor?: string | null }>> {
  const abandonedBefore = ctx.clock.now() - ctx.tuning.collectAfterMs;
  let [referenced, leftSome, cursor] = [first, false, from];
  do {
    const page = await listing(cursor);
    let candidates = await garbageAmong(ctx, referenced, broker, page.keys, heldUntil);
    const { gcFloor } = referenced.head;
    // The floor is raised only when that frees something, so an idle partition's head is left alone.
    if (candidates.some(({ floorNeeded }) => floorNeeded > gcFloor && floorNeeded <= abandonedBefore)) {
      const { head } = await transition(ctx, referenced.head, raiseFloor(abandonedBefore));
      const raised = await referencedObjects(ctx, head, broker, deadline);
      if (!raised) return { referenced, leftSome: true, cursor: cursor ?? null };
      referenced = raised;
      candidates = await garbageAmong(ctx, referenced, broker, page.keys, heldUntil);
    }
    const { head } = referenced;
    const garbage = candidates.filter(({ floorNeeded }) => floorNeeded <= head.gcFloor).map(({ key }) => key);
    leftSome ||= garbage.length < candidates.length;
    while (garbage.length > 0) await objectsOf(ctx, broker).delete(garbage.splice(0, keysPerCallMax));
    cursor = page.cursor;
  } while (cursor !== undefined && !deadline.passed);
  return { referenced, leftSome, cursor };
}

/** The time up to which objects must be kept whatever the head says. Throws if the table cannot be trusted at all. */
export async function holdOn(ctx: Context, broker: BrokerId): Promise<number> {
  const canary = await readCanary(ctx, broker);
  const guard = await readRestoreGuard(ctx);
  const why = guard?.frozen ?? (canary && whyBehind(guard, canary));
  if (why) throw new LogError("STORAGE_ERROR", `nothing is collected because ${why}`);
  return guard?.heldUntil ?? 0;
}
