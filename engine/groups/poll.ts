import { mapLimited } from "../../shared/concurrency.ts";
import type { ErrorCode } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Key } from "../../shared/ports/table.ts";
import {
  type Cursor,
  fenceOf,
  isCurrent,
  type Jump,
  jumped,
  type Offered,
  type Place,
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
import { claim, type Holding, isOwnedBy, readOwnCursors, release } from "./ownership.ts";

export type PollRequest<Sink extends RecordSink> = MemberCall &
  Readonly<{
    commit: readonly Offered[];
    positions: readonly Offered[];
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
  positions: (TopicPartition & Place & Readonly<{ fence: string }>)[];
  resets: (TopicPartition & Jump)[];
  /** Commits that were not made. */
  rejected: TopicPartition[];
  unavailable: (TopicPartition & Readonly<{ code: ErrorCode; detail: string }>)[];
}>;

type Look<Sink> = Holding & Readonly<{ sink: Sink; outcomes: readonly Outcome[] }>;

/** Nothing wakes a waiting poll for a new partition, or for a broker that works again. */
const sleepMsMax = 2_000;

/** Renews the session, commits, hands over what has moved, and reads. */
export async function poll<Sink extends RecordSink>(ctx: Context, request: PollRequest<Sink>): Promise<Polled<Sink>> {
  const deadline = new Deadline(ctx.clock, request.timeoutMs);
  const wait = new LongPoll(ctx, request);
  const isHeartbeat = request.maxRecords === 0;
  const seat = await renew(ctx, await findSession(ctx, request));
  const found = await readOwnCursors(ctx, seat);
  const { cursors, rejected } = await commit(ctx, seat, await claim(ctx, seat, found), request.commit);
  const holding = isHeartbeat ? { seat, cursors } : await release(ctx, { seat, cursors });

  const lookAt = (held: Holding) => look(ctx, held, request, deadline);
  let last = await lookAt(holding);
  while (!isHeartbeat && !wait.isOver && !hasNews(last)) last = await watchUntilNews(ctx, last, wait, lookAt);

  await renew(ctx, last.seat);
  const { group } = last.seat;
  const resets = isHeartbeat ? [] : await announceResets(ctx, last, request);
  return {
    generation: group.generation,
    paused: group.paused,
    assignment: last.outcomes.map(({ cursor }) => nameOf(cursor.id)),
    records: last.sink,
    positions: last.outcomes.flatMap(({ cursor, place }) =>
      // A heartbeat tells of no reset, so it gives no position that would outlive one.
      place && !(isHeartbeat && cursor.untold) ? { ...nameOf(cursor.id), ...place, fence: fenceOf(cursor) } : [],
    ),
    resets,
    rejected: rejected.map(nameOf),
    unavailable: last.outcomes.flatMap(({ cursor, problem }) => (problem ? { ...nameOf(cursor.id), ...problem } : [])),
  };
}

const nameOf = ({ topic, partition }: TopicPartition): TopicPartition => ({ topic, partition });

const hasNews = ({ sink, outcomes }: Look<RecordSink>): boolean =>
  sink.count > 0 || outcomes.some(({ cursor, jump }) => jump || (cursor.untold && cursor.lastReset));

async function look<Sink extends RecordSink>(
  ctx: Context,
  { seat, cursors }: Holding,
  request: PollRequest<Sink>,
  deadline: Deadline,
): Promise<Look<Sink>> {
  const positions = byPartition(request.positions);
  const owned = cursors.filter((cursor) => isOwnedBy(seat, cursor));
  const sources = owned.map((cursor) => sourceOf(cursor, positions.get(labelOf(cursor.id))));
  const sink = request.openSink(owned.map((cursor) => cursor.id));
  const maxRecords = seat.group.paused ? 0 : request.maxRecords;
  const outcomes = await gather(ctx, sources, {
    sink,
    maxRecords,
    maxBytes: request.maxBytes,
    policy: seat.member.reset,
    deadline,
  });
  return { seat, cursors, sink, outcomes };
}

function sourceOf(cursor: Cursor, position: Offered | undefined): Source {
  const { committed } = cursor;
  if (!position || !isCurrent(cursor, position)) return { cursor, from: committed ?? {} };
  const { offset, leaderEpoch = offset === committed?.offset ? committed.leaderEpoch : undefined } = position;
  return { cursor, from: { offset, leaderEpoch } };
}

/** Looks again at every change, until there is news, time is up, or there are other items to watch. */
async function watchUntilNews<Sink extends RecordSink>(
  ctx: Context,
  first: Look<Sink>,
  wait: LongPoll,
  lookAt: (holding: Holding) => Promise<Look<Sink>>,
): Promise<Look<Sink>> {
  const keys = keysToWatch(first);
  let last = first;
  async function readAgain(): Promise<boolean> {
    last = await lookAt(await refreshHolding(ctx, last));
    return hasNews(last) || JSON.stringify(keysToWatch(last)) !== JSON.stringify(keys);
  }
  await wait.repeat(keys, readAgain, () => sleepMs(ctx, last.seat));
  return last;
}

function keysToWatch({ seat, cursors }: Holding): Key[] {
  const { group } = seat;
  const keyOf = (cursor: Cursor) => (isOwnedBy(seat, cursor) ? headKey(cursor.id) : cursorKey(group, cursor.id));
  return [groupKey(group.name), ...(group.paused ? [] : cursors.map(keyOf))];
}

function sleepMs(ctx: Context, { member, nextExpiry }: MemberSession): number {
  const dueAt = Math.min(nextExpiry, member.renewedAt + waitingRenewalMs(member));
  return Math.max(1, Math.min(sleepMsMax, dueAt - ctx.clock.now()));
}

/** A member that is waiting has no records in hand, so it can hand partitions over at once. */
async function refreshHolding(ctx: Context, earlier: Holding): Promise<Holding> {
  const seat = await refreshSession(ctx, earlier.seat);
  const isSameGeneration = seat.group.generation === earlier.seat.group.generation;
  if (isSameGeneration && earlier.cursors.every((cursor) => isOwnedBy(seat, cursor))) return { ...earlier, seat };
  return release(ctx, { seat, cursors: await claim(ctx, seat, await readOwnCursors(ctx, seat)) });
}

/** Lists the positions that jumped, and stores what follows from the member's being told. */
async function announceResets(
  ctx: Context,
  { seat, outcomes }: Look<RecordSink>,
  request: PollRequest<RecordSink>,
): Promise<(TopicPartition & Jump)[]> {
  const offers = byPartition([...request.commit, ...request.positions]);
  const resets = await mapLimited(outcomes, callsAtOnceMax, async ({ cursor, jump, place }) => {
    const offered = offers.get(labelOf(cursor.id));
    const movesCommit = jump && place && jump.from === cursor.committed?.offset;
    await changeCursor(ctx, seat.group, cursor, (current) => {
      if (current.version !== cursor.version || !(cursor.untold || movesCommit)) return undefined;
      const told = { ...current, untold: undefined };
      return movesCommit ? jumped(told, jump.reason, { ...place, offset: jump.offset }, ctx.clock.now()) : told;
    });
    const found = jump ?? resetOf(cursor, offered);
    if (jump) ctx.telemetry.log("warn", "A group's position jumped", { group: request.group, ...cursor.id, ...jump });
    return found ? [{ ...nameOf(cursor.id), ...found }] : [];
  });
  return resets.flat();
}

function resetOf(cursor: Cursor, offered: Offered | undefined): Jump | undefined {
  const isVoid = offered !== undefined && !isCurrent(cursor, offered);
  if (!isVoid && !(cursor.untold && cursor.lastReset)) return undefined;
  const from = isVoid ? offered.offset : (cursor.lastReset?.from ?? null);
  return { reason: "reset", from, offset: cursor.committed?.offset ?? 0 };
}
