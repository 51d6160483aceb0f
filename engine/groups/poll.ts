import type { ErrorCode } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import { fenceOf, type OffsetReset, type Position } from "../../shared/protocol/groups/cursor.ts";
import { Deadline } from "../../shared/waiting.ts";
import { LongPoll } from "../leader/long-poll.ts";
import { commit, nameOf, type TopicPartition } from "./commit.ts";
import type { RecordSink } from "./gather.ts";
import { findSession, renew } from "./member-session.ts";
import { claim, type MemberCursors, readOwnCursors, release } from "./ownership.ts";
import { type PollRequest, readOwned } from "./poll-read.ts";
import { reportResets } from "./poll-resets.ts";
import { hasData, waitForData } from "./poll-wait.ts";

export type Polled<Sink> = Readonly<{
  generation: number;
  paused: boolean;
  assignment: TopicPartition[];
  records: Sink;
  positions: (TopicPartition & Position & Readonly<{ fence: string }>)[];
  /** How far this poll moved in each partition, as a transaction commits it. */
  consumed: (TopicPartition & Position & Readonly<{ from: number; fence: string }>)[];
  resets: (TopicPartition & OffsetReset)[];
  /** Commits that were not made. */
  rejected: TopicPartition[];
  unavailable: (TopicPartition & Readonly<{ code: ErrorCode; detail: string }>)[];
}>;

/** Renews the session, commits, hands over what has moved, and reads. */
export async function poll<Sink extends RecordSink>(ctx: Context, request: PollRequest<Sink>): Promise<Polled<Sink>> {
  const deadline = new Deadline(ctx.clock, request.timeoutMs);
  const wait = new LongPoll(ctx, request);
  const isHeartbeat = request.maxRecords === 0;
  const session = await renew(ctx, await findSession(ctx, request));
  const found = await readOwnCursors(ctx, session);
  const { cursors, rejected } = await commit(ctx, session, await claim(ctx, session, found), request.commit);
  const own = isHeartbeat ? { session, cursors } : await release(ctx, { session, cursors });

  const read = (held: MemberCursors) => readOwned(ctx, held, request, deadline);
  let last = await read(own);
  while (!isHeartbeat && !wait.isOver && !hasData(last)) last = await waitForData(ctx, last, wait, read);

  await renew(ctx, last.session);
  const { group } = last.session;
  const resets = isHeartbeat ? [] : await reportResets(ctx, last, request);
  return {
    generation: group.generation,
    paused: group.paused,
    assignment: last.outcomes.map(({ cursor }) => nameOf(cursor.id)),
    records: last.sink,
    positions: last.outcomes.flatMap(({ cursor, position }) =>
      // A heartbeat reports no resets. So it leaves out a position with a reset pending, or the member would miss it.
      position && !(isHeartbeat && cursor.untold) ? { ...nameOf(cursor.id), ...position, fence: fenceOf(cursor) } : [],
    ),
    consumed: last.outcomes.flatMap(({ cursor, position, startOffset: from }) =>
      position && from !== undefined && position.offset > from
        ? { ...nameOf(cursor.id), from, ...position, fence: fenceOf(cursor) }
        : [],
    ),
    resets,
    rejected: rejected.map(nameOf),
    unavailable: last.outcomes.flatMap(({ cursor, problem }) => (problem ? { ...nameOf(cursor.id), ...problem } : [])),
  };
}
