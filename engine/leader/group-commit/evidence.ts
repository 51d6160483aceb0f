import { mapLimited } from "../../../shared/concurrency.ts";
import { LogError } from "../../../shared/errors.ts";
import type { Context } from "../../../shared/ports/context.ts";
import { noSequence, producerClaims } from "../../../shared/protocol/claims.ts";
import { placedTail } from "../../../shared/protocol/epoch-history.ts";
import type { Head } from "../../../shared/protocol/head.ts";
import { type JudgedLog, needsItem } from "../../../shared/protocol/judge.ts";
import type { ProduceRequest } from "../../../shared/protocol/produce.ts";
import type { Producers } from "../../../shared/protocol/producers.ts";
import type { OpenTransactions } from "../../../shared/protocol/stability.ts";
import { readTransaction } from "../../../shared/store/table/transactions.ts";
import { type FoldCache, openTransactionCache, producerCache } from "../producer-cache.ts";
import type { PendingBatch } from "./pending-batch.ts";

const readsAtOnce = 64;
const noProducers: JudgedLog["producers"] = new Map();
const noneOpen: JudgedLog["open"] = new Map();

const hasSequence = ({ sequence }: ProduceRequest) => sequence !== undefined && sequence.firstSequence !== noSequence;

/** No replica can supply the producers or the open transactions. Only batches with a producer id depend on those. */
export class StateUnavailable extends Error {
  readonly refusal: LogError;

  constructor(refusal: LogError) {
    super(refusal.message);
    this.refusal = refusal;
  }
}

const stateAt = <State>(cache: FoldCache<State>, head: Head): Promise<State> =>
  cache
    .at(head)
    .catch((error: unknown) => Promise.reject(error instanceof LogError ? new StateUnavailable(error) : error));

/** Reads what judging one partition's batches takes. Only one call may be under way at a time. */
export class EvidenceReader {
  readonly #ctx: Context;
  readonly #producers: FoldCache<Producers>;
  readonly #open: FoldCache<OpenTransactions>;
  #hasProducers = false;

  constructor(ctx: Context) {
    this.#ctx = ctx;
    this.#producers = producerCache(ctx);
    this.#open = openTransactionCache(ctx);
  }

  /** Gives what is known of the log at `head`, and leaves with each batch what was read for it. */
  async read(head: Head, batches: readonly PendingBatch[]): Promise<JudgedLog> {
    const ctx = this.#ctx;
    const keyed = batches.filter(({ search }) => search);
    await mapLimited(keyed, readsAtOnce, async (batch) => {
      batch.lookup = (await batch.search?.findIn(head, false)) ?? batch.lookup;
    });
    const needsProducers = batches.some(({ request }) => hasSequence(request));
    this.#hasProducers ||= needsProducers;
    const producers = needsProducers ? await stateAt(this.#producers, head) : noProducers;
    const open = await this.#openAt(head, batches);
    await this.#readItems(
      head,
      batches.filter(({ request }) => needsItem({ head, open }, request)),
    );
    return { head, producers, open, now: ctx.clock.now(), limits: ctx.tuning };
  }

  /** Takes the folds past an entry that has just been appended, while it is in the tail and costs no read. */
  async follow(head: Head, batches: readonly PendingBatch[]): Promise<void> {
    if (batches.some(({ request }) => hasSequence(request) || (request.marker && this.#hasProducers)))
      await stateAt(this.#producers, head);
    await this.#openAt(head, batches);
  }

  async #openAt(head: Head, batches: readonly PendingBatch[]): Promise<JudgedLog["open"]> {
    if (!head.stability?.open) this.#open.forget();
    else if (batches.some(({ request }) => request.sequence || request.marker)) return stateAt(this.#open, head);
    return noneOpen;
  }

  /**
   * The item is read after the head. What it said holds for a later head only while its producer has no claim past the
   * first, since a marker there would have ended the transaction. That stops a frozen process from writing into the next.
   */
  async #readItems(head: Head, batches: readonly PendingBatch[]): Promise<void> {
    const unread = new Map<number, PendingBatch[]>();
    for (const batch of batches) {
      const producerId = (batch.request.marker ?? batch.request.sequence)?.producerId;
      if (producerId === undefined || (batch.itemHead && !mayHaveMoved(producerId, batch.itemHead, head))) continue;
      unread.set(producerId, [...(unread.get(producerId) ?? []), batch]);
    }
    await mapLimited([...unread], readsAtOnce, async ([producerId, waiting]) => {
      const item = await readTransaction(this.#ctx, producerId);
      for (const batch of waiting) [batch.item, batch.itemHead] = [item, head];
    });
  }
}

function mayHaveMoved(producerId: number, earlier: Head, head: Head): boolean {
  if (head.leaderEpoch !== earlier.leaderEpoch || head.tailStart > earlier.logEnd) return true;
  const since = placedTail(head).filter(({ offset }) => offset >= earlier.logEnd);
  return since.some((entry) => producerClaims(entry).some((claim) => claim.producerId === producerId));
}
