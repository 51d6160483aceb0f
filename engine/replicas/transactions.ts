// What one replica's segments and entries say about transactions.
import { endOf } from "../../shared/protocol/epoch-history.ts";
import { type AbortedTransaction, foldTransactions, type OpenTransactions } from "../../shared/protocol/stability.ts";
import { findSegments } from "../../shared/store/objects/manifests.ts";
import type { ReplicaView } from "../../shared/store/objects/replica-objects.ts";
import { type OffsetRange, readAborted } from "../../shared/store/objects/segments.ts";
import { entriesBetween } from "../../shared/store/table/pages.ts";

/** One whose records have all been deleted may be missing, which is harmless: its next batch names it again. */
export async function openAtSealedEnd(view: ReplicaView): Promise<OpenTransactions> {
  const { head, replica } = view;
  if (!head.stability || replica.sealedEnd <= head.logStart) return new Map();
  const [last] = await findSegments(view, ({ endOffset }) => endOffset >= replica.sealedEnd);
  return new Map(last?.open?.map((open) => [open.producerId, open]));
}

/**
 * The aborted transactions that have records or their marker in `range`, which must be below the last stable offset.
 * A marker can lie far past its records, so this reads on until all that began before the range's end have ended.
 */
export async function abortedIn(view: ReplicaView, range: OffsetRange, readsOn = true): Promise<AbortedTransaction[]> {
  const { ctx, head, replica } = view;
  if (!head.stability) return [];
  const found: AbortedTransaction[] = [];
  const keep = (aborted: readonly AbortedTransaction[]) => {
    for (const each of aborted) if (each.lastOffset >= range.from && each.firstOffset < range.to) found.push(each);
  };
  let open: OpenTransactions = new Map();
  let next = range.from;
  const isDone = () =>
    next >= range.to && !(readsOn && [...open.values()].some(({ firstOffset }) => firstOffset < range.to));

  while (next < replica.sealedEnd && !isDone()) {
    const segments = await findSegments(view, ({ endOffset }) => endOffset > next);
    if (segments.length === 0)
      throw new Error(`the manifest on broker ${replica.broker} has no segment at offset ${next}`);
    for (const segment of segments) {
      if (isDone()) break;
      if (segment.txnIndex && segment.txnIndex.firstOffset < range.to) keep(await readAborted(view, segment));
      open = new Map(segment.open?.map((each) => [each.producerId, each]));
      next = segment.endOffset;
    }
  }
  for await (const entry of entriesBetween(ctx, head, next, isDone() ? next : head.hw)) {
    keep(foldTransactions(open, entry));
    next = endOf(entry);
    if (isDone()) break;
  }
  return found;
}
