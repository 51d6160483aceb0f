import { mapLimited } from "../../shared/concurrency.ts";
import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import {
  afterReset,
  type Cursor,
  isAt,
  newCursor,
  type Position,
  type SentOffset,
  stamped,
} from "../../shared/protocol/groups/cursor.ts";
import { type Group, groupLimits } from "../../shared/protocol/groups/group.ts";
import { checkGroupName } from "../../shared/protocol/groups/name.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import { readableEnd } from "../../shared/protocol/stability.ts";
import { callsAtOnceMax, changeCursor, readCursors } from "../../shared/store/table/cursors.ts";
import { findGroup, findOrCreateGroup, unknownGroup } from "../../shared/store/table/groups.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { requirePartition } from "../../shared/store/table/topics.ts";
import { offsetForTime } from "../leader/offsets.ts";
import { announce, checkEmpty, checkNoClassicMembers, requireSettled } from "./admin.ts";
import { labelOf, positionOf, refuseTime, refuseTimes, type TopicPartition } from "./commit.ts";
import { again, contend } from "./contend.ts";
import { checkLimit } from "./membership.ts";
import { type Settled, settleGroup, topicNamesIn } from "./settle.ts";

export type ResetTarget = "earliest" | "latest" | Readonly<{ offset: number } | { time: number }>;

export type ResetRequest = Readonly<{ group: string; ids: readonly PartitionId[]; to: ResetTarget; dryRun: boolean }>;

/** The end of the log that an offset was moved to, when the log does not hold what was asked for. */
type Clamp = "start" | "end" | null;

export type ResetOutcome = TopicPartition &
  Readonly<{ offset: number; previous: number | null; expired: boolean; clamped: Clamp }>;

/** Moves offsets whoever owns them. A group that does not exist yet is created, so that it can start from there. */
export async function resetOffsets(
  ctx: Context,
  { group: name, ids, to, dryRun }: ResetRequest,
): Promise<ResetOutcome[]> {
  if (typeof to === "object" && "offset" in to) await refuseTime(ctx, ids, to.offset);
  const group = dryRun ? await findGroup(ctx, name) : (await groupWithTopics(ctx, name, ids)).group;
  if (group && !dryRun) checkResettable(group);
  const before = group ? await readCursors(ctx, group, ids) : ids.map(newCursor);
  const plans = await mapLimited(before, callsAtOnceMax, async (cursor) => ({
    cursor,
    ...(await locate(ctx, cursor.id, to)),
  }));
  if (group && !dryRun) {
    try {
      await mapLimited(plans, callsAtOnceMax, ({ cursor, position }) => resetCursor(ctx, group, cursor, position));
    } finally {
      await announce(ctx, name);
    }
  }
  return plans.map(({ cursor: { id, committed }, position, clamped }) => ({
    topic: id.topic,
    partition: id.partition,
    offset: position.offset,
    previous: committed?.offset ?? null,
    expired: clamped === "start",
    clamped,
  }));
}

/** Kafka's members keep their positions to themselves, and their commits carry no fence. */
const checkResettable = (group: Group): void =>
  checkNoClassicMembers(group, "it can be reset only once they have stopped");

async function resetCursor(ctx: Context, checked: Group, seen: Cursor, position: Position): Promise<void> {
  const time = ctx.clock.now();
  const isDone = ({ resetCount, lastReset }: Cursor) =>
    resetCount > seen.resetCount && lastReset?.time === time && lastReset.offset === position.offset;
  let [group, current] = [checked, seen];
  await contend(ctx, group.name, async () => {
    current = await changeCursor(ctx, group, current, (cursor) => {
      if (isDone(cursor) || cursor.generation > group.generation) return undefined;
      // The stamp shuts out the stalled commits of Kafka's former members.
      return afterReset(group.members.length === 0 ? stamped(cursor, group.generation) : cursor, position, time);
    });
    if (isDone(current)) return undefined;
    // A later stamp may be that of a Kafka member who has joined and read the old offset since the check.
    const latest = await findGroup(ctx, group.name);
    if (latest?.id !== group.id) throw unknownGroup(group.name);
    checkResettable(latest);
    group = latest;
    return again;
  });
}

/** The nearest offset that the log holds. A time is clamped to the start if records since then may have been deleted. */
async function locate(ctx: Context, id: PartitionId, to: ResetTarget): Promise<{ position: Position; clamped: Clamp }> {
  const head = await readHead(ctx, id);
  const { visibleStart, hw, leaderEpoch } = head;
  const at = (offset: number, clamped: Clamp = null) => ({ position: { offset, leaderEpoch }, clamped });
  if (to === "earliest") return at(visibleStart);
  if (to === "latest") return at(readableEnd(head));
  if ("offset" in to) {
    if (to.offset < visibleStart) return at(visibleStart, "start");
    return to.offset > hw ? at(hw, "end") : at(to.offset);
  }
  const found = await offsetForTime(ctx, id, to.time);
  const offset = found ?? hw;
  if (visibleStart > 0 && offset <= visibleStart) return at(offset, "start");
  return at(offset, found === null ? "end" : null);
}

/** A group lists every topic that it has offsets in, which is how they are found again. */
export async function groupWithTopics(
  ctx: Context,
  name: string,
  partitions: readonly TopicPartition[],
): Promise<Settled> {
  checkGroupName(name);
  const topics = partitions.map(({ topic }) => topic);
  const group = await findOrCreateGroup(ctx, name);
  const count = topicNamesIn({ group, members: [] }, topics).size;
  if (count > group.topics.length) checkLimit("topics", count, groupLimits.topicsMax);
  return requireSettled(ctx, name, topics);
}

/** Sets the offsets of a group with no members. */
export async function setOffsets(ctx: Context, name: string, offsets: readonly SentOffset[]): Promise<void> {
  const refused = "only a member or a reset can set its offsets";
  const found = await mapLimited(offsets, callsAtOnceMax, (sent) => requirePartition(ctx, sent.topic, sent.partition));
  const ids = found.map(({ id }) => id);
  await refuseTimes(ctx, ids, offsets);
  const present = await settleGroup(ctx, name);
  if (present) checkEmpty(present, refused);
  const settled = await groupWithTopics(ctx, name, offsets);
  checkEmpty(settled, refused);
  const { group } = settled;
  const cursors = await readCursors(ctx, group, ids);
  await mapLimited(offsets, callsAtOnceMax, async (sent, at) => {
    const seen = cursors[at];
    if (!seen) return;
    const position = await positionOf(ctx, seen, sent);
    await changeCursor(ctx, group, seen, (cursor) => {
      // Whoever has joined since the group was seen empty claims in a later generation.
      if (cursor.generation > group.generation) {
        throw new LogError("NON_EMPTY_GROUP", `A member has just taken ${labelOf(sent)}, so ${refused}`);
      }
      if (!isAt(cursor, position)) return afterReset(stamped(cursor, group.generation), position, ctx.clock.now());
      return cursor.generation < (group.fencedAt ?? 0) ? stamped(cursor, group.generation) : undefined;
    });
  });
}
