import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import { whyBehind } from "../../shared/protocol/fence.ts";
import type { BrokerId, Head } from "../../shared/protocol/head.ts";
import { raiseFloor } from "../../shared/protocol/transitions.ts";
import { objectsOf } from "../../shared/store/brokers.ts";
import { readFence, readMark } from "../../shared/store/fence.ts";
import { transition } from "../../shared/store/heads.ts";
import { partitionFolder } from "../../shared/store/object-keys.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { judge, surveyOf } from "./referenced-objects.ts";

export type Swept = Readonly<{ head: Head; leftSome: boolean; cursor?: string }>;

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
  let survey = await surveyOf(ctx, start, broker);
  let leftSome = false;
  let cursor = from;
  do {
    const page = await objects.list(partitionFolder(start.id), cursor);
    const unnamed = () => page.keys.flatMap((key) => judge(survey, broker, key, heldUntil) ?? []);
    // The floor is raised only when that frees something, so an idle partition's head is left alone.
    if (unnamed().some(({ floorNeeded }) => floorNeeded > survey.head.gcFloor && floorNeeded <= abandonedBefore)) {
      survey = await surveyOf(ctx, (await transition(ctx, survey.head, raiseFloor(abandonedBefore))).head, broker);
    }
    const candidates = unnamed();
    const garbage = candidates.filter(({ floorNeeded }) => floorNeeded <= survey.head.gcFloor).map(({ key }) => key);
    if (garbage.length > 0) await objects.delete(garbage);
    leftSome ||= garbage.length < candidates.length;
    cursor = page.cursor;
  } while (cursor !== undefined && !deadline.passed);
  return { head: survey.head, leftSome, cursor };
}

/** The time up to which objects must be kept whatever the head says. Throws if the table cannot be trusted at all. */
async function holdOn(ctx: Context, broker: BrokerId): Promise<number> {
  const mark = await readMark(ctx, broker);
  const fence = await readFence(ctx);
  const why = fence?.frozen ?? (mark && whyBehind(fence, mark));
  if (why) throw new LogError("STORAGE_ERROR", `nothing is collected because ${why}`);
  return fence?.heldUntil ?? 0;
}
