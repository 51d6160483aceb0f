// A transaction's item, and every way in which it changes. Moving from `open` to `ending` is the commit point.
import { LogError, quote } from "../errors.ts";
import type { Outcome } from "./claims.ts";
import type { PartitionId } from "./head.ts";

/** A group's cursor in one partition. */
export type CursorRef = Readonly<{ group: Readonly<{ name: string; id: string }>; id: PartitionId }>;

export type WrittenRange = Readonly<{ topic: string; partition: number; baseOffset: number; count: number }>;

/** What is kept of a transaction that was sent in one request, for the request's repeats. */
export type OneRequest = Readonly<{ digest: string; attempt: string; written: readonly WrittenRange[] }>;

export type Transaction = Readonly<{
  /** Kafka's transactional id, or what stands for one in a single request. */
  name: string;
  producerId: number;
  epoch: number;
  /** Raised when a transaction opens, so that work for one cannot be taken for work for the next. */
  serial: number;
  state: "idle" | "open" | "ending";
  /** Of the latest transaction to have reached its commit point. */
  ended: Readonly<{ serial: number; outcome: Outcome; byProducer: boolean }> | null;
  partitions: readonly PartitionId[];
  cursors: readonly CursorRef[];
  timeoutMs: number;
  startedAt: number;
  /** An offset was committed for a member that had lost its partition. */
  mustAbort: boolean;
  /** The epoch that its own producer quoted for the last raise, and may quote again in a retry. */
  previousEpoch: number | null;
  /** The producer id that the name had before, until it expired or ran out of epochs. */
  replaces?: number | undefined;
  request?: OneRequest | undefined;
}>;

export type ProducerIdentity = Readonly<{ name: string; producerId: number; epoch: number }>;

export type Participants = Readonly<{ partitions?: readonly PartitionId[]; cursors?: readonly CursorRef[] }>;

/** Kafka's default `transaction.max.timeout.ms`. */
export const transactionTimeoutMsMax = 15 * 60_000;
/** Kafka's epochs are int16, and the last is kept for aborting. */
export const epochMax = 32_766;
/** Keeps the item well within DynamoDB's 400 KB, whatever the names' lengths. */
const participantBytesMax = 300_000;

export function newTransaction(name: string, producerId: number, timeoutMs: number): Transaction {
  const none = { ended: null, partitions: [], cursors: [], mustAbort: false, previousEpoch: null };
  return { name, producerId, epoch: 0, serial: 0, state: "idle", timeoutMs, startedAt: 0, ...none };
}

export const deadlineOf = ({ startedAt, timeoutMs }: Transaction): number => startedAt + timeoutMs;

export const isOverdue = (transaction: Transaction, now: number): boolean =>
  transaction.state === "open" && now > deadlineOf(transaction);

const partitionName = ({ topicId, partition }: PartitionId) => `${topicId}/${partition}`;
const cursorName = ({ group, id }: CursorRef) => `${group.id}/${partitionName(id)}`;

export const hasPartition = ({ partitions }: Transaction, id: PartitionId): boolean =>
  partitions.some(({ topicId, partition }) => topicId === id.topicId && partition === id.partition);

/** Refuses a producer that is not the item's current one. */
export function checkProducer(
  transaction: Transaction | undefined,
  { name, producerId, epoch }: ProducerIdentity,
): Transaction {
  if (transaction?.name !== name) {
    throw new LogError(
      "INVALID_PRODUCER_ID_MAPPING",
      `producer ${producerId} does not have the transactional id ${quote(name)}`,
    );
  }
  if (transaction.epoch === epoch) return transaction;
  // A producer whose transaction timed out may go on once it has asked for a new epoch. One that was replaced may not.
  const code = epoch === transaction.previousEpoch ? "INVALID_PRODUCER_EPOCH" : "PRODUCER_FENCED";
  throw new LogError(code, `the transactional id ${quote(name)} is in epoch ${transaction.epoch}, not ${epoch}`);
}

export const invalidState = ({ name }: Pick<Transaction, "name">, why: string): LogError =>
  new LogError("INVALID_TXN_STATE", `the transaction of ${quote(name)} ${why}`);

export function opened(idle: Transaction, now: number): Transaction {
  return { ...idle, state: "open", serial: idle.serial + 1, startedAt: now, mustAbort: false };
}

/** Gives `open` itself if it already has them all. */
export function withParticipants(open: Transaction, more: Participants): Transaction {
  const union = <T>(had: readonly T[], added: readonly T[] = [], nameOf: (item: T) => string) => [
    ...new Map([...had, ...added].map((item) => [nameOf(item), item])).values(),
  ];
  const partitions = union(open.partitions, more.partitions, partitionName);
  const cursors = union(open.cursors, more.cursors, cursorName);
  if (partitions.length === open.partitions.length && cursors.length === open.cursors.length) return open;
  if (JSON.stringify([partitions, cursors]).length > participantBytesMax) {
    throw new LogError(
      "INVALID_REQUEST",
      `a transaction cannot hold ${partitions.length} partitions and ${cursors.length} offsets`,
    );
  }
  return { ...open, partitions, cursors };
}

/** The commit point, reached at the producer's own request. */
export function ending(open: Transaction, outcome: Outcome): Transaction {
  return { ...open, state: "ending", ended: { serial: open.serial, outcome, byProducer: true } };
}

/** An abort that the producer did not ask for. The new epoch, which its markers carry, fences that producer. */
export function aborting(open: Transaction, previousEpoch: number | null): Transaction {
  const ended = { serial: open.serial, outcome: "abort", byProducer: false } as const;
  // A single request has no producer to fence: each of its batches names its serial.
  return { ...open, state: "ending", ended, epoch: open.request ? open.epoch : open.epoch + 1, previousEpoch };
}

/** Takes out the participants that have the outcome, and is idle once none is left. Undefined if that changes nothing. */
export function withFinished(ending: Transaction, done: Required<Participants>): Transaction | undefined {
  const names = new Set([...done.partitions.map(partitionName), ...done.cursors.map(cursorName)]);
  const partitions = ending.partitions.filter((id) => !names.has(partitionName(id)));
  const cursors = ending.cursors.filter((cursor) => !names.has(cursorName(cursor)));
  const left = partitions.length + cursors.length;
  if (left > 0 && left === ending.partitions.length + ending.cursors.length) return undefined;
  return { ...ending, state: left > 0 ? "ending" : "idle", partitions, cursors };
}

/** Whether the item has gone on from this transaction, so that nobody will finish it any more. */
export const hasLeftBehind = (transaction: Transaction | undefined, serial: number): boolean =>
  transaction?.serial !== serial || transaction.state === "idle";

/**
 * Whether the item is done with this transaction in one partition. If it is still open there afterwards, an unclean
 * election or a recovery has removed its marker.
 */
export const hasMarked = (transaction: Transaction | undefined, serial: number, id: PartitionId): boolean =>
  !transaction ||
  hasLeftBehind(transaction, serial) ||
  (transaction.state === "ending" && !hasPartition(transaction, id));

/** Undefined once the item no longer tells. */
export const outcomeOf = (transaction: Transaction | undefined, serial: number): Outcome | undefined =>
  transaction?.ended?.serial === serial ? transaction.ended.outcome : undefined;
