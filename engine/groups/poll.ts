import { mapLimited } from "../../shared/concurrency.ts";
import type { ErrorCode } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Key } from "../../shared/ports/table.ts";
import {
  type Cursor,
  fenceOf,
  isCurrent,
  type OffsetReset,
  type Position,
  type SentOffset,
  withOffsetReset,
} from "../../shared/protocol/groups/cursor.ts";
import { callsAtOnceMax, changeCursor, cursorKey } from "../../shared/store/table/cursors.ts";
import { groupKey } from "../../shared/store/table/groups.ts";
import { headKey } from "../../shared/store/table/heads.ts";
import { Deadline } from "../../shared/waiting.ts";
import { LongPoll } from "../leader/long-poll.ts";
import { byPartition, commit, labelOf, type TopicPartition } from "./commit.ts";
import { gather, type Outcome, type RecordSink, type Source } from "./gather.ts";
import {
  findSession,
  type MemberCall,
  type MemberSession,
  refreshSession,
  renew,
  waitingRenewalMs,
} from "./member-session.ts";
import { claim, isOwnedBy, type MemberCursors, readOwnCursors, release } from "./ownership.ts";

export type PollRequest<Sink extends RecordSink> = MemberCall &
  Readonly<{
    commit: readonly SentOffset[];
    positions: readonly SentOffset[];
    maxRecords: number;
    /** The most bytes of batches to read at once. */
    maxBytes: number;
    waitMs: number;
    /** When to stop reading, counted from the start of the poll. */
    timeoutMs: number;
    signal?: AbortSignal;
    /** Makes room for the records of a response that will also list these partitions. */
    openSink(assignment: readonly TopicPartition[]): Sink;
  }>;

export type Polled<Sink> = Readonly<{
  generation: number;
  paused: boolean;
  assignment: TopicPartition[];
  records: Sink;
  positions: (TopicPartition & Position & Readonly<{ fence: string }>)[];
  resets: (TopicPartition & OffsetReset)[];
  /** Commits that were not made. */
  rejected: TopicPartition[];
  unavailable: (TopicPartition & Readonly<{ code: ErrorCode; detail: string }>)[];
}>;

type PollRead<Sink> = MemberCursors & Readonly<{ sink: Sink; outcomes: readonly Outcome[] }>;

/** Nothing wakes a waiting poll for a new partition, or for a broker that works again. */
const sleepMsMax = 2_000;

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
    resets,
    rejected: rejected.map(nameOf),
    unavailable: last.outcomes.flatMap(({ cursor, problem }) => (problem ? { ...nameOf(cursor.id), ...problem } : [])),
  };
}

const nameOf = ({ topic, partition }: TopicPartition): TopicPartition => ({ topic, partition });

const hasData = ({ sink, outcomes }: PollRead<RecordSink>): boolean =>
  sink.count > 0 || outcomes.some(({ cursor, offsetReset }) => offsetReset || (cursor.untold && cursor.lastReset));

async function readOwned<Sink extends RecordSink>(
  ctx: Context,
  { session, cursors }: MemberCursors,
  request: PollRequest<Sink>,
  deadline: Deadline,
): Promise<PollRead<Sink>> {
  const positions = byPartition(request.positions);
  const owned = cursors.filter((cursor) => isOwnedBy(session, cursor));
  const sources = owned.map((cursor) => sourceOf(cursor, positions.get(labelOf(cursor.id))));
  const sink = request.openSink(owned.map((cursor) => cursor.id));
  const maxRecords = session.group.paused ? 0 : request.maxRecords;
  const outcomes = await gather(ctx, sources, {
    sink,
    maxRecords,
    maxBytes: request.maxBytes,
    policy: session.member.reset,
    deadline,
  });
  return { session, cursors, sink, outcomes };
}

function sourceOf(cursor: Cursor, position: SentOffset | undefined): Source {
  const { committed } = cursor;
  if (!position || !isCurrent(cursor, position)) return { cursor, from: committed ?? {} };
  const { offset, leaderEpoch = offset === committed?.offset ? committed.leaderEpoch : undefined } = position;
  return { cursor, from: { offset, leaderEpoch } };
}

/** Reads again at every change, until there is data, the wait is over, or there are other items to watch. */
async function waitForData<Sink extends RecordSink>(
  ctx: Context,
  first: PollRead<Sink>,
  wait: LongPoll,
  read: (own: MemberCursors) => Promise<PollRead<Sink>>,
): Promise<PollRead<Sink>> {
  const keys = keysToWatch(first);
  let last = first;
  async function readAgain(): Promise<boolean> {
    last = await read(await refreshCursors(ctx, last));
    return hasData(last) || JSON.stringify(keysToWatch(last)) !== JSON.stringify(keys);
  }
  await wait.repeat(keys, readAgain, () => sleepMs(ctx, last.session));
  return last;
}

function keysToWatch({ session, cursors }: MemberCursors): Key[] {
  const { group } = session;
  const keyOf = (cursor: Cursor) => (isOwnedBy(session, cursor) ? headKey(cursor.id) : cursorKey(group, cursor.id));
  return [groupKey(group.name), ...(group.paused ? [] : cursors.map(keyOf))];
}

function sleepMs(ctx: Context, { member, nextExpiry }: MemberSession): number {
  const dueAt = Math.min(nextExpiry, member.renewedAt + waitingRenewalMs(member));
  return Math.max(1, Math.min(sleepMsMax, dueAt - ctx.clock.now()));
}

/** A member that is waiting has no records in hand, so it can hand partitions over at once. */
async function refreshCursors(ctx: Context, earlier: MemberCursors): Promise<MemberCursors> {
  const session = await refreshSession(ctx, earlier.session);
  const isSameGeneration = session.group.generation === earlier.session.group.generation;
  if (isSameGeneration && earlier.cursors.every((cursor) => isOwnedBy(session, cursor))) return { ...earlier, session };
  return release(ctx, { session, cursors: await claim(ctx, session, await readOwnCursors(ctx, session)) });
}

/** Lists the positions that were reset. It also clears each pending reset, and moves a commit that has left the log. */
async function reportResets(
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
