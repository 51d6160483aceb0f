import type { Context } from "../../shared/ports/context.ts";
import { endOf, epochEnd } from "../../shared/protocol/epoch-history.ts";
import { type Head, isComplete, type PlacedEntry } from "../../shared/protocol/head.ts";
import { foldEntry, type Producers } from "../../shared/protocol/producers.ts";
import { foldTransactions, type OpenTransactions } from "../../shared/protocol/stability.ts";
import { entriesBetween } from "../../shared/store/table/pages.ts";
import { readAnywhere, readOrder } from "../replicas/failover-read.ts";
import { readProducers, storedState } from "../replicas/producer-snapshots.ts";
import { openAtSealedEnd } from "../replicas/transactions.ts";

/** `state` is the fold of the log up to `end`. */
type Start<State> = { state: State; end: number };

/** A fold over one partition's entries, as far as a process last took it. Only one call may be under way at a time. */
export class FoldCache<State> {
  readonly #load: (head: Head) => Promise<Start<State>>;
  readonly #fold: (state: State, entry: PlacedEntry) => void;
  readonly #ctx: Context;
  /** With the leader epoch in which the log was seen to reach its end. */
  #folded: (Start<State> & Readonly<{ epoch: number }>) | undefined;

  constructor(
    ctx: Context,
    load: (head: Head) => Promise<Start<State>>,
    fold: (state: State, entry: PlacedEntry) => void,
  ) {
    this.#ctx = ctx;
    this.#load = load;
    this.#fold = fold;
  }

  /** The state at the head's log end, which the next call changes. Throws `StaleHead` if the head is too old. */
  async at(head: Head): Promise<State> {
    const folded = this.#folded && isPrefixOf(this.#folded, head) ? this.#folded : await this.#load(head);
    // Left unset if the fold fails, since the pages that it needs may be gone for good.
    this.#folded = undefined;
    for await (const entry of entriesBetween(this.#ctx, head, folded.end, head.logEnd)) {
      this.#fold(folded.state, entry);
      folded.end = endOf(entry);
    }
    this.#folded = { ...folded, epoch: head.leaderEpoch };
    return folded.state;
  }

  forget(): void {
    this.#folded = undefined;
  }
}

/** The log's end alone would not tell: an election can truncate the log, and it can grow back to the same length. */
function isPrefixOf({ end, epoch }: Readonly<{ end: number; epoch: number }>, head: Head): boolean {
  const isKnown = epoch <= head.leaderEpoch && epoch >= (head.epochs[0]?.epoch ?? 0);
  return isKnown && end <= epochEnd(head, epoch);
}

/** Only a complete replica's unsealed entries are sure to be in the pages. */
const completeReplicas = (head: Head) => readOrder(head, -1).filter((replica) => isComplete(head, replica));

export function producerCache(ctx: Context): FoldCache<Producers> {
  const load = (head: Head) =>
    readAnywhere(ctx, head, completeReplicas(head), async (view) => {
      const stored = await storedState(view);
      return { state: await readProducers(stored), end: stored.end };
    });
  return new FoldCache(ctx, load, (producers, entry) => foldEntry(producers, entry, ctx.tuning));
}

export function openTransactionCache(ctx: Context): FoldCache<OpenTransactions> {
  async function load(head: Head): Promise<Start<OpenTransactions>> {
    const replicas = completeReplicas(head);
    // The head says where the oldest began, and that is usually in the tail.
    const from = head.stability?.isStale ? -1 : (head.stability?.open?.firstOffset ?? head.logEnd);
    if (replicas.some(({ sealedEnd }) => sealedEnd <= from)) return { state: new Map(), end: from };
    return readAnywhere(ctx, head, replicas, async (view) => ({
      state: await openAtSealedEnd(view),
      end: view.replica.sealedEnd,
    }));
  }
  return new FoldCache(ctx, load, foldTransactions);
}
