import type { Context } from "../../shared/ports/context.ts";
import { endOf, epochEnd } from "../../shared/protocol/epoch-history.ts";
import { type Head, isComplete } from "../../shared/protocol/head.ts";
import { foldEntry, type Producer, type Producers } from "../../shared/protocol/producers.ts";
import { entriesBetween } from "../../shared/store/table/pages.ts";
import { readAnywhere, readOrder } from "../replicas/failover-read.ts";
import { readProducers, storedState } from "../replicas/producer-snapshots.ts";

/** `producers` is the fold of the log up to `end`, as the log was in the leader epoch `epoch`. */
type Folded = { producers: Producers; end: number; epoch: number };

/** One partition's producer state, as a process last worked it out. Only one call may be under way at a time. */
export class ProducerCache {
  #folded: Folded | undefined;

  /** The state at the head's log end, which the next call changes. Throws `StaleHead` if the head is too old. */
  async at(ctx: Context, head: Head): Promise<ReadonlyMap<number, Producer>> {
    const folded = this.#folded && isPrefixOf(this.#folded, head) ? this.#folded : await load(ctx, head);
    // Left unset if the fold fails, since the pages that it needs may be gone for good.
    this.#folded = undefined;
    for await (const entry of entriesBetween(ctx, head, folded.end, head.logEnd)) {
      foldEntry(folded.producers, entry, ctx.tuning);
      folded.end = endOf(entry);
    }
    this.#folded = { ...folded, epoch: head.leaderEpoch };
    return folded.producers;
  }
}

/** The log's end alone would not tell: an election can truncate the log, and it can grow back to the same length. */
function isPrefixOf({ end, epoch }: Folded, head: Head): boolean {
  const isKnown = epoch <= head.leaderEpoch && epoch >= (head.epochs[0]?.epoch ?? 0);
  return isKnown && end <= epochEnd(head, epoch);
}

/** From a complete replica, whose unsealed entries are sure to be in the pages. */
async function load(ctx: Context, head: Head): Promise<Folded> {
  const complete = readOrder(head, -1).filter((replica) => isComplete(head, replica));
  return readAnywhere(ctx, head, complete, async (view) => {
    const state = await storedState(view);
    return { producers: await readProducers(state), end: state.end, epoch: head.leaderEpoch };
  });
}
