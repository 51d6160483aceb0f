import type { Context } from "../../shared/ports/context.ts";
import { type Cursor, isCurrent, type SentOffset, unknownEpoch } from "../../shared/protocol/groups/cursor.ts";
import type { Deadline } from "../../shared/waiting.ts";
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
    /** When to stop reading, counted from the start of the poll. */
    timeoutMs: number;
    signal?: AbortSignal;
    /** Makes room for the records of a response that will also list these partitions. */
    openSink(assignment: readonly TopicPartition[]): Sink;
  }>;

/** What one pass over a member's partitions found. */
export type PollRead<Sink> = MemberCursors & Readonly<{ sink: Sink; outcomes: readonly Outcome[] }>;

export async function readOwned<Sink extends RecordSink>(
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
  const committed: Source["from"] | undefined =
    cursor.committed?.leaderEpoch === unknownEpoch ? { offset: cursor.committed.offset } : cursor.committed;
  if (!position || !isCurrent(cursor, position)) return { cursor, from: committed ?? {} };
  const { offset, leaderEpoch = offset === committed?.offset ? committed?.leaderEpoch : undefined } = position;
  return { cursor, from: { offset, leaderEpoch } };
}
