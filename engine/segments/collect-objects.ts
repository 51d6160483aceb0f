import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import { objectsOf } from "../../shared/ports/context.ts";
import type { BrokerId, Head } from "../../shared/protocol/head.ts";
import { whyBehind } from "../../shared/protocol/restore-guard.ts";
import { raiseFloor } from "../../shared/protocol/transitions.ts";
import { readCanary } from "../../shared/store/objects/document.ts";
import { partitionFolder } from "../../shared/store/objects/object-keys.ts";
import { transition } from "../../shared/store/table/heads.ts";
import { readRestoreGuard } from "../../shared/store/table/restore-guard.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { asGarbage, type ReferencedObjects, referencedObjects } from "./referenced-objects.ts";

/** `cursor` is set if the deadline came first: where the listing goes on, or null for its start. */
export type Swept = Readonly<{ head: Head; leftSome: boolean; cursor?: string | null }>;

/** Deletes a partition's garbage from one broker, from the listing's cursor `from` on. */
export async function collectObjects(
  ctx: Context,
  start: Head,
  broker: BrokerId,
  from: string | undefined,
  deadline: Deadline,
): Promise<Swept> {
  const objects = objectsOf(ctx, broker);
  const heldUntil = await holdOn(ctx, broker);
  const abandonedBefore = ctx.clock.now() - ctx.tuning.collectAfterMs;
  let referenced = await referencedObjects(ctx, start, broker, deadline);
  let leftSome = false;
  let cursor = from;
  while (referenced) {
    const page = await objects.list(partitionFolder(start.id), cursor);
    const garbageBy = (by: ReferencedObjects) =>
      page.keys.flatMap((key) => asGarbage(by, broker, key, heldUntil) ?? []);
    const { gcFloor } = referenced.head;
    // The floor is raised only when that frees something, so an idle partition's head is left alone.
    if (garbageBy(referenced).some(({ floorNeeded }) => floorNeeded > gcFloor && floorNeeded <= abandonedBefore)) {
      const { head } = await transition(ctx, referenced.head, raiseFloor(abandonedBefore));
      referenced = await referencedObjects(ctx, head, broker, deadline);
      if (!referenced) break;
    }
    const { head } = referenced;
    const candidates = garbageBy(referenced);
    const garbage = candidates.filter(({ floorNeeded }) => floorNeeded <= head.gcFloor).map(({ key }) => key);
    if (garbage.length > 0) await objects.delete(garbage);
    leftSome ||= garbage.length < candidates.length;
    cursor = page.cursor;
    if (cursor === undefined || deadline.passed) return { head, leftSome, cursor };
  }
  return { head: start, leftSome: true, cursor: cursor ?? null };
}

/** The time up to which objects must be kept whatever the head says. Throws if the table cannot be trusted at all. */
export async function holdOn(ctx: Context, broker: BrokerId): Promise<number> {
  const canary = await readCanary(ctx, broker);
  const guard = await readRestoreGuard(ctx);
  const why = guard?.frozen ?? (canary && whyBehind(guard, canary));
  if (why) throw new LogError("STORAGE_ERROR", `nothing is collected because ${why}`);
  return guard?.heldUntil ?? 0;
}
