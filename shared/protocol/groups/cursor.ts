import { shortHash } from "../../hash.ts";
import type { PartitionId } from "../head.ts";
import type { Group } from "./group.ts";

/** The next offset to read, with the leader epoch in which the log was seen to reach it. */
export type Position = Readonly<{ offset: number; leaderEpoch: number }>;

/** A commit or a position as a member sends it. */
export type SentOffset = Readonly<{
  topic: string;
  partition: number;
  offset: number;
  leaderEpoch?: number;
  /** From the poll that gave this offset. */
  fence?: string;
}>;

export const resetReasons = ["reset", "retention", "truncation", "out-of-range"] as const;

/** A position that moved by other means than reading. */
export type OffsetReset = Readonly<{ reason: (typeof resetReasons)[number]; from: number | null; offset: number }>;

/** Why push delivery is held up at the committed offset. */
export type Failure = Readonly<{
  error: string;
  since: number;
  /** Tries that have failed in a row, for any reason. */
  attempts: number;
  /** How often the handler has refused the next record on its own. */
  refusals: number;
  retryAt: number;
}>;

export type PendingOffset = Readonly<{
  producerId: number;
  serial: number;
  position: Position;
  metadata?: string | undefined;
}>;

/** A group's state in one partition. Owner and offset share an item, so one conditional write checks and commits. */
export type Cursor = Readonly<{
  id: PartitionId;
  /** Raised by every write, and 0 before the first. */
  version: number;
  /** A member, or one run of the push function. */
  owner?: string;
  /** The stamp: the group's generation at the last change of owner or Kafka commit. It shuts out earlier ones. */
  generation: number;
  /** Without one, reading begins at the start of the log. */
  committed?: Position;
  /** What a Kafka client committed with the offset. */
  metadata?: string;
  /** Offsets that count once their transactions commit. */
  pending?: readonly PendingOffset[] | undefined;
  resetCount: number;
  /** A reset is pending: no poll has yet told the owner to drop the offsets that it remembers. */
  untold?: boolean;
  lastReset?: OffsetReset & Readonly<{ time: number }>;
  /** Push: no other run may deliver before this time. */
  leaseUntil?: number;
  failure?: Failure;
  /** Push: a failed batch ended at `end`, so until there batches hold at most `batchSize` records. */
  suspect?: Readonly<{ end: number; batchSize: number }>;
}>;

export const newCursor = (id: PartitionId): Cursor => ({ id, version: 0, generation: 0, resetCount: 0 });

/** The API's `fence`: a fencing token that changes with every reset, and when the topic is re-created. */
export const fenceOf = (cursor: Cursor): string => `${shortHash(6, cursor.id.topicId)}.${cursor.resetCount}`;

/** An offset sent without a `fence` is trusted only when no reset is pending. */
export const isCurrent = (cursor: Cursor, sent: SentOffset): boolean =>
  sent.fence === undefined ? !cursor.untold : sent.fence === fenceOf(cursor);

export const isAt = (cursor: Cursor, { offset, leaderEpoch }: Position): boolean =>
  cursor.committed?.offset === offset && cursor.committed.leaderEpoch === leaderEpoch;

export const released = (cursor: Cursor, generation: number): Cursor => ({
  ...cursor,
  owner: undefined,
  untold: undefined,
  leaseUntil: undefined,
  generation: Math.max(cursor.generation, generation),
});

/** A failure belongs to the record that it was about, so it goes when the offset moves. */
export const movedTo = (cursor: Cursor, committed: Position): Cursor => ({
  ...cursor,
  committed,
  // As in Kafka, an offset that is written later wins over one whose transaction commits later.
  pending: undefined,
  metadata: undefined,
  failure: undefined,
  suspect: cursor.suspect && committed.offset < cursor.suspect.end ? cursor.suspect : undefined,
});

export const withOffsetReset = (cursor: Cursor, reason: OffsetReset["reason"], to: Position, time: number): Cursor => ({
  ...movedTo(cursor, to),
  suspect: undefined,
  lastReset: { reason, from: cursor.committed?.offset ?? null, offset: to.offset, time },
});

/** The owner stays, so that a delivery in flight is not joined by a second. Its commit no longer counts. */
export const afterReset = (cursor: Cursor, to: Position, time: number): Cursor => ({
  ...withOffsetReset(cursor, "reset", to, time),
  resetCount: cursor.resetCount + 1,
  untold: cursor.owner === undefined ? undefined : true,
});

/** One transaction never lowers its own pending offset, since its requests can overtake each other. */
export function withPending(cursor: Cursor, offset: PendingOffset): Cursor | undefined {
  const { pending = [] } = cursor;
  const own = pending.find(({ producerId, serial }) => producerId === offset.producerId && serial === offset.serial);
  const isSame = own?.position.offset === offset.position.offset && own.metadata === offset.metadata;
  if (own && (isSame || own.position.offset > offset.position.offset)) return undefined;
  return { ...cursor, pending: [...pending.filter(({ producerId }) => producerId !== offset.producerId), offset] };
}

/** Settles the pending offset of this transaction and no other. It always gives a cursor, whose write raises the version. */
export function withOutcome(cursor: Cursor, producerId: number, serial: number, isCommit: boolean): Cursor {
  const { pending = [] } = cursor;
  const at = pending.findIndex((offset) => offset.producerId === producerId && offset.serial === serial);
  const own = pending[at];
  if (!own) return cursor;
  const rest = isCommit ? pending.slice(at + 1) : pending.toSpliced(at, 1);
  const settled = isCommit ? { ...movedTo(cursor, own.position), metadata: own.metadata } : cursor;
  return { ...settled, pending: rest.length > 0 ? rest : undefined };
}

export const stamped = (cursor: Cursor, generation: number): Cursor => ({
  ...cursor,
  generation: Math.max(cursor.generation, generation),
});

/** A Kafka client may commit an offset without its leader epoch. */
export const unknownEpoch = -1;

/** A negative offset stands for none. */
export type KafkaCommit = Position & Readonly<{ metadata: string }>;

/** Undefined if the cursor already says so, under a stamp that shuts out every fenced member. */
export function withKafkaCommit(cursor: Cursor, commit: KafkaCommit, group: Group): Cursor | undefined {
  const { offset, leaderEpoch, metadata } = commit;
  const isSame = offset < 0 ? !cursor.committed : isAt(cursor, commit) && (cursor.metadata ?? "") === metadata;
  if (isSame && !cursor.pending && cursor.generation >= (group.fencedAt ?? 0)) return undefined;
  const moved = movedTo(released(cursor, group.generation), { offset, leaderEpoch });
  return offset < 0 ? { ...moved, committed: undefined } : { ...moved, metadata: metadata || undefined };
}
