import { mapLimited } from "../../shared/concurrency.ts";
import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import { type Cursor, isCurrent, type SentOffset, unknownEpoch } from "../../shared/protocol/groups/cursor.ts";
import type { Isolation } from "../../shared/protocol/stability.ts";
import { callsAtOnceMax } from "../../shared/store/table/cursors.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { resultOf } from "../leader/fetch-partitions.ts";
import { settlePending } from "../transactions/offsets.ts";
import { byPartition, labelOf, type TopicPartition } from "./commit.ts";
import { gather, type Outcome, type RecordSink, type Source } from "./gather.ts";
import type { MemberCall } from "./member-session.ts";
import { isOwnedBy, type MemberCursors } from "./ownership.ts";

export type PollRequest<Sink extends RecordSink> = MemberCall &
  Readonly<{
    commit: readonly SentOffset[];
    positions: readonly SentOffset[];
    maxRecords: number;
    /** The most bytes of batches to read at once. */
    maxBytes: number;
    waitMs: number;
    isolation?: Isolation;
    /** When to stop reading, counted from the start of the poll. */
    timeoutMs: number;
    signal?: AbortSignal;
    /** Makes room for the records of a response that will also list these partitions. */
    openSink(assignment: readonly TopicPartition[]): Sink;
  }>;

/** What one pass over a member's partitions found. */
export type PollRead<Sink> = MemberCursors & Readonly<{ sink: Sink; outcomes: readonly Outcome[] }>;

/** Keeps most of a poll's time for reading. */
const settlingShare = 0.25;

export async function readOwned<Sink extends RecordSink>(
  ctx: Context,
  { session, cursors: found }: MemberCursors,
  request: PollRequest<Sink>,
  deadline: Deadline,
): Promise<PollRead<Sink>> {
  const positions = byPartition(request.positions);
  const maxRecords = session.group.paused ? 0 : request.maxRecords;
  const cursors = maxRecords === 0 ? found : await settleOwned(ctx, { session, cursors: found }, deadline);
  const owned = cursors.filter((cursor) => isOwnedBy(session, cursor));
  const sources = owned.map((cursor) => sourceOf(cursor, positions.get(labelOf(cursor.id))));
  const sink = request.openSink(owned.map((cursor) => cursor.id));
  // Reading from an offset that a transaction may be about to move would process the same records twice.
  const stable = sources.filter(({ cursor }) => !cursor.pending);
  const { maxBytes, isolation } = request;
  const read = await gather(ctx, stable, {
    sink,
    maxRecords,
    maxBytes,
    policy: session.member.reset,
    isolation,
    deadline,
  });
  const outcomes = sources.flatMap((source) => (source.cursor.pending ? source : (read.shift() ?? [])));
  return { session, cursors, sink, outcomes };
}

/** A transaction that cannot be ended now keeps its offset pending, and holds up no other partition. */
function settleOwned(ctx: Context, { session, cursors }: MemberCursors, deadline: Deadline): Promise<Cursor[]> {
  const settling = deadline.share(settlingShare);
  return mapLimited(cursors, callsAtOnceMax, async (cursor) => {
    if (!cursor.pending || !isOwnedBy(session, cursor)) return cursor;
    const settled = await resultOf(settling, () => settlePending(ctx, session.group, cursor, settling));
    return settled instanceof LogError ? cursor : settled;
  });
}

function sourceOf(cursor: Cursor, position: SentOffset | undefined): Source {
  const committed: Source["from"] | undefined =
    cursor.committed?.leaderEpoch === unknownEpoch ? { offset: cursor.committed.offset } : cursor.committed;
  if (!position || !isCurrent(cursor, position)) return { cursor, from: committed ?? {} };
  const { offset, leaderEpoch = offset === committed?.offset ? committed?.leaderEpoch : undefined } = position;
  return { cursor, from: { offset, leaderEpoch } };
}
