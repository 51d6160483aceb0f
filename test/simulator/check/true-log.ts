import { decodeRecords, splitBatches } from "../../../shared/kafka/batch.ts";
import type { LogRecord } from "../../../shared/kafka/record.ts";
import { tokenClaims } from "../../../shared/protocol/claims.ts";
import type { Entry, Head, PartitionId } from "../../../shared/protocol/head.ts";
import { type Part, TrueTransactions } from "./true-transactions.ts";

/** An entry as the checker saw it enter the log. Times are true times. */
export type TrueEntry = Readonly<{ entry: Entry; offset: number; end: number; epoch: number; appendedAt: number }> & {
  readonly bytes: Uint8Array;
  committedAt?: number;
  cutAt?: number;
  /** It was committed when it was cut. */
  isLost?: boolean;
  records?: LogRecord[];
};

/** `epoch` is the one that began with the cut, and `startBefore` the first offset that fetches showed until then. */
export type Cut = Readonly<{ at: number; offset: number; epoch: number; unclean: boolean; startBefore: number }>;

export function recordsIn(placed: TrueEntry): LogRecord[] {
  placed.records ??= splitBatches(placed.bytes)
    .flatMap(decodeRecords)
    .map((record, index) => ({ ...record, offset: placed.offset + index }));
  return placed.records;
}

export const textOf = (bytes: Uint8Array | null): string => (bytes ? String.fromCharCode(...bytes) : "");

/** Everything that ever happened to one partition, whatever retention and compaction have since removed. */
export class TrueLog {
  readonly id: PartitionId;
  /** Settled. */
  head: Head;
  /** From offset 0, without those that were cut. */
  readonly entries: TrueEntry[] = [];
  /** In the order of their appends, with those that were cut. */
  readonly appended: TrueEntry[] = [];
  readonly cuts: Cut[] = [];
  readonly transactions = new TrueTransactions();
  /** Its topic is gone, and nothing more is promised of it. */
  deleted = false;
  readonly #byToken = new Map<string, TrueEntry>();
  /** For each key, its highest offset ever committed among the first `#keysKnown` of `#committed`. */
  readonly #lastOffsets = new Map<string, number>();
  readonly #committed: TrueEntry[] = [];
  #keysKnown = 0;

  constructor(head: Head) {
    this.id = head.id;
    this.head = head;
  }

  get name(): string {
    return `${this.id.topic}/${this.id.partition}`;
  }

  append(placed: TrueEntry): void {
    this.entries.push(placed);
    this.appended.push(placed);
    this.transactions.onAppend(placed);
    for (const { token } of tokenClaims(placed.entry)) this.#byToken.set(token, placed);
  }

  cut(cut: Cut): void {
    this.cuts.push(cut);
    for (const placed of this.entries.splice(this.indexAt(cut.offset))) {
      placed.cutAt = cut.at;
      placed.isLost = placed.committedAt !== undefined;
    }
  }

  commit(from: number, to: number, now: number): void {
    for (const placed of this.between(from, to)) {
      placed.committedAt = now;
      this.#committed.push(placed);
    }
  }

  /** The place in `entries` of the one that holds `offset`. */
  indexAt(offset: number): number {
    let low = 0;
    let high = this.entries.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.entries[middle] as TrueEntry).end <= offset) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  /** The entries with an offset in `[from, to)`. */
  between(from: number, to: number): TrueEntry[] {
    return from < to ? this.entries.slice(this.indexAt(from), this.indexAt(to - 1) + 1) : [];
  }

  isBoundary(offset: number): boolean {
    return offset === (this.entries[this.indexAt(offset)]?.offset ?? this.entries.at(-1)?.end ?? 0);
  }

  recordAt(offset: number): LogRecord | undefined {
    const placed = this.entries[this.indexAt(offset)];
    return placed && recordsIn(placed)[offset - placed.offset];
  }

  /** The transaction's batch or marker at this offset, if there is one. */
  partAt(offset: number): Part | undefined {
    return this.head.stability ? this.transactions.partAt(this.entries[this.indexAt(offset)], offset) : undefined;
  }

  lastWith(token: string): TrueEntry | undefined {
    return this.#byToken.get(token);
  }

  /** Whether a later record with this key has been committed, so that compaction may remove this one. */
  isSuperseded(key: string, offset: number): boolean {
    for (; this.#keysKnown < this.#committed.length; this.#keysKnown++) {
      for (const record of this.#recordsShownBy(this.#committed[this.#keysKnown] as TrueEntry)) {
        const itsKey = textOf(record.key);
        this.#lastOffsets.set(itsKey, Math.max(record.offset, this.#lastOffsets.get(itsKey) ?? 0));
      }
    }
    return (this.#lastOffsets.get(key) ?? 0) > offset;
  }

  /** A transaction's records count from its commit marker on. */
  #recordsShownBy(placed: TrueEntry): LogRecord[] {
    const parts = this.transactions.partsOf(placed);
    if (parts.length === 0) return recordsIn(placed);
    const committed = parts.flatMap(({ outcome, transaction }) => (outcome === "commit" ? transaction.batches : []));
    return [
      ...recordsIn(placed).filter(({ offset }) => !this.transactions.partAt(placed, offset)),
      ...committed.flatMap((part) =>
        recordsIn(part.placed).slice(part.offset - part.placed.offset, part.end - part.placed.offset),
      ),
    ];
  }

  /** The log's start only rises, except that a cut below it takes it back. */
  highestStartSince(time: number): number {
    const before = this.cuts.filter(({ at }) => at >= time).map(({ startBefore }) => startBefore);
    return Math.max(this.head.visibleStart, ...before);
  }

  /** The lowest offset that a cut has taken the log back to since `time`, or infinity. */
  lowestCutSince(time: number, { uncleanOnly }: { uncleanOnly: boolean }): number {
    let lowest = Number.POSITIVE_INFINITY;
    for (const cut of this.cuts)
      if (cut.at >= time && (cut.unclean || !uncleanOnly)) lowest = Math.min(lowest, cut.offset);
    return lowest;
  }
}
