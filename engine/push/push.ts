import { mapLimited } from "../../shared/concurrency.ts";
import { asLogError } from "../../shared/errors.ts";
import type { PushTask } from "../../shared/ports/push.ts";
import type { Item } from "../../shared/ports/table.ts";
import type { Consumer } from "../../shared/protocol/groups/consumer.ts";
import type { Cursor } from "../../shared/protocol/groups/cursor.ts";
import { type Group, partitionsOf, pushMemberId, targetOf } from "../../shared/protocol/groups/group.ts";
import type { Head } from "../../shared/protocol/head.ts";
import { isolations, readableEnd } from "../../shared/protocol/stability.ts";
import { callsAtOnceMax, readCursors } from "../../shared/store/table/cursors.ts";
import { findGroup, groupKey } from "../../shared/store/table/groups.ts";
import { isHeadKey } from "../../shared/store/table/head-item.ts";
import { decodeHead, findHead } from "../../shared/store/table/heads.ts";
import { deliver, isPushed } from "./deliver.ts";
import { enrol } from "./enrol.ts";
import { isDue } from "./lease.ts";
import type { PushContext } from "./ports.ts";

export type TableChange = Readonly<{ before: Item | undefined; after: Item }>;

const consumersAtOnceMax = 4;

/**
 * Starts a run for each partition that these changes give work to. It waits for no handler, so a slow one never holds
 * up the stream. Rejects if the changes should be handed over again.
 */
export async function onTableChanges(ctx: PushContext, changes: readonly TableChange[]): Promise<void> {
  const heads = advancedHeads(changes);
  const changedKeys = new Set(changes.filter(({ after }) => !isHeadKey(after)).map(({ after }) => after.pk));
  if (heads.length === 0 && changedKeys.size === 0) return;
  const [failure] = await forEachConsumer(ctx, async (consumer) => {
    const own = heads.filter((head) => consumer.topics.includes(head.id.topic));
    const groupChanged = changedKeys.has(groupKey(consumer.group).pk);
    if (own.length === 0 && !groupChanged) return;
    const found = await findGroup(ctx, consumer.group);
    const knowsAll = own.every((head) => found && targetOf(found, head.id) === pushMemberId);
    const group = knowsAll ? found : await enrol(ctx, consumer);
    if (group) await wake(ctx, consumer, group, groupChanged ? await readHeads(ctx, consumer, group) : own);
  });
  if (failure) throw failure;
}

export async function runPushTask(ctx: PushContext, task: PushTask): Promise<void> {
  if (task.kind === "sweep") return sweep(ctx);
  const consumer = (await ctx.consumers()).find(({ group }) => group === task.group);
  if (consumer) await deliver(ctx, consumer, task.partition);
}

/** The newest state of each head that has new records, or may have been truncated. */
function advancedHeads(changes: readonly TableChange[]): Head[] {
  const heads = new Map<string, Head>();
  for (const { before, after } of changes) {
    if (!isHeadKey(after)) continue;
    const [earlier, head] = [before && decodeHead(before), decodeHead(after)];
    const hasRecords = isolations.some(
      (level) => readableEnd(head, level) !== (earlier ? readableEnd(earlier, level) : 0),
    );
    if (hasRecords || head.leaderEpoch !== (earlier?.leaderEpoch ?? 0)) heads.set(after.pk, head);
  }
  return [...heads.values()];
}

async function readHeads(ctx: PushContext, consumer: Consumer, group: Group): Promise<Head[]> {
  const ids = group.topics.flatMap(partitionsOf).filter((id) => isPushed(consumer, group, id));
  const heads = await mapLimited(ids, callsAtOnceMax, (id) => findHead(ctx, id));
  return heads.filter((head) => head !== undefined);
}

/** Returns the cursors that it read. */
async function wake(ctx: PushContext, consumer: Consumer, group: Group, heads: readonly Head[]): Promise<Cursor[]> {
  const pushed = heads.filter((head) => isPushed(consumer, group, head.id));
  const ids = pushed.map((head) => head.id);
  const cursors = await readCursors(ctx, group, ids);
  const due = cursors.filter((cursor, at) => pushed[at] && isDue(consumer, cursor, pushed[at], ctx.clock.now()));
  await mapLimited(due, callsAtOnceMax, ({ id }) =>
    ctx.pushTasks.start({ kind: "deliver", group: group.name, partition: id }),
  );
  return cursors;
}

/** Makes up for lost wake-ups and dead runs, retries what waits, and reports what is stuck. */
async function sweep(ctx: PushContext): Promise<void> {
  let stuck = 0;
  const failures = await forEachConsumer(ctx, async (consumer) => {
    const group = await enrol(ctx, consumer);
    if (!group) {
      ctx.telemetry.log("error", "A push consumer waits for its group's members to leave", { group: consumer.group });
      stuck++;
      return;
    }
    const cursors = await wake(ctx, consumer, group, await readHeads(ctx, consumer, group));
    const since = ctx.clock.now() - ctx.tuning.sweepEveryMs;
    stuck += cursors.filter(({ failure }) => failure && failure.since <= since).length;
  });
  stuck += failures.length;
  if (stuck > 0) ctx.telemetry.metric("StuckPushDeliveries", stuck);
}

/** One consumer's trouble does not keep the others waiting. Returns the failures. */
async function forEachConsumer(ctx: PushContext, work: (consumer: Consumer) => Promise<void>): Promise<Error[]> {
  const failures: Error[] = [];
  await mapLimited(await ctx.consumers(), consumersAtOnceMax, (consumer) =>
    work(consumer).catch((error: unknown) => {
      const failure = asLogError(error);
      ctx.telemetry.log("error", "A push consumer could not be woken", {
        group: consumer.group,
        reason: failure.message,
      });
      failures.push(failure);
    }),
  );
  return failures;
}
