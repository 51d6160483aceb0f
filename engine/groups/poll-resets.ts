import { mapLimited } from "../../shared/concurrency.ts";
import type { Context } from "../../shared/ports/context.ts";
import {
  type Cursor,
  isCurrent,
  type OffsetReset,
  type SentOffset,
  withOffsetReset,
} from "../../shared/protocol/groups/cursor.ts";
import { callsAtOnceMax, changeCursor } from "../../shared/store/table/cursors.ts";
import { byPartition, labelOf, nameOf, type TopicPartition } from "./commit.ts";
import type { RecordSink } from "./gather.ts";
import type { PollRead, PollRequest } from "./poll-read.ts";

/** Lists the positions that were reset. It also clears each pending reset, and moves a commit that has left the log. */
export async function reportResets(
  ctx: Context,
  { session, outcomes }: PollRead<RecordSink>,
  request: PollRequest<RecordSink>,
): Promise<(TopicPartition & OffsetReset)[]> {
  const offsets = byPartition([...request.commit, ...request.positions]);
  const resets = await mapLimited(outcomes, callsAtOnceMax, async ({ cursor, offsetReset, position }) => {
    const sent = offsets.get(labelOf(cursor.id));
    const movesCommit = offsetReset && position && offsetReset.from === cursor.committed?.offset;
    await changeCursor(ctx, session.group, cursor, (current) => {
      if (current.version !== cursor.version || !(cursor.untold || movesCommit)) return undefined;
      const reported = { ...current, untold: undefined };
      return movesCommit
        ? withOffsetReset(reported, offsetReset.reason, { ...position, offset: offsetReset.offset }, ctx.clock.now())
        : reported;
    });
    const found = offsetReset ?? resetOf(cursor, sent);
    if (offsetReset)
      ctx.telemetry.log("warn", "A group's position jumped", { group: request.group, ...cursor.id, ...offsetReset });
    return found ? [{ ...nameOf(cursor.id), ...found }] : [];
  });
  return resets.flat();
}

function resetOf(cursor: Cursor, sent: SentOffset | undefined): OffsetReset | undefined {
  const isOutdated = sent !== undefined && !isCurrent(cursor, sent);
  if (!isOutdated && !(cursor.untold && cursor.lastReset)) return undefined;
  const from = isOutdated ? sent.offset : (cursor.lastReset?.from ?? null);
  return { reason: "reset", from, offset: cursor.committed?.offset ?? 0 };
}
