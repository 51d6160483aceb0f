// Which transactions are open in one partition, and so how far a `read_committed` reader may go.
import { never } from "../waiting.ts";
import type { Claim, TransactionRef } from "./claims.ts";
import type { Head, PlacedEntry } from "./head.ts";

export type OpenTransaction = TransactionRef & Readonly<{ producerId: number; producerEpoch: number }>;

/** By producer id. */
export type OpenTransactions = Map<number, OpenTransaction>;

/** An entry of Kafka's `.txnindex`. `lastOffset` is the marker's. */
export type AbortedTransaction = Readonly<{
  producerId: number;
  firstOffset: number;
  lastOffset: number;
  lastStableOffset: number;
}>;

/** What the head keeps of its transactions, so that the last stable offset takes no other read. */
export type Stability = Readonly<{
  /** The first offset of the oldest transaction that is open at the log's end, and the earliest deadline of any. */
  open: Readonly<{ firstOffset: number; deadline: number }> | null;
  /** Transactions whose marker was above the high watermark when this was written. */
  ending: readonly (readonly [firstOffset: number, markerOffset: number])[];
  /** An unclean election or a recovery may have removed markers, so what is open must be folded again. */
  isStale: boolean;
}>;

export const staleStability: Stability = { open: { firstOffset: 0, deadline: 0 }, ending: [], isStale: true };

/** More than this are merged into one, which can only hold readers back a little longer. */
const endingMax = 16;

export function lastStableOffset({ stability, hw, visibleStart }: Head): number {
  if (!stability) return hw;
  const undecided = stability.ending.filter(([, marker]) => marker >= hw).map(([first]) => first);
  return Math.max(visibleStart, Math.min(hw, stability.open?.firstOffset ?? hw, ...undecided));
}

/** Takes `open` past one claim, in place. */
export function foldClaim(open: OpenTransactions, claim: Claim): void {
  if (claim.kind === "marker") open.delete(claim.producerId);
  if (claim.kind !== "sequence" || !claim.transaction) return;
  const { producerId, producerEpoch } = claim;
  open.set(producerId, { ...claim.transaction, producerId, producerEpoch });
}

/** Takes `open` past one entry, in place, and gives the transactions that the entry aborts. */
export function foldTransactions(open: OpenTransactions, entry: PlacedEntry): AbortedTransaction[] {
  return entry.claims.flatMap((claim) => {
    foldClaim(open, claim);
    if (claim.kind !== "marker" || claim.outcome !== "abort" || claim.firstOffset === null) return [];
    const lastOffset = entry.offset + claim.offsetDelta;
    const stableTo = oldestOf(open.values())?.firstOffset ?? lastOffset + 1;
    return [{ producerId: claim.producerId, firstOffset: claim.firstOffset, lastOffset, lastStableOffset: stableTo }];
  });
}

export function oldestOf(open: Iterable<OpenTransaction>): Stability["open"] {
  let [firstOffset, deadline] = [never, never];
  for (const each of open)
    [firstOffset, deadline] = [Math.min(firstOffset, each.firstOffset), Math.min(deadline, each.deadline)];
  return firstOffset === never ? null : { firstOffset, deadline };
}

/** For an append of `claims` at the end of `head`'s log, after which `open` are open. */
export function stabilityAfter(head: Head, claims: readonly Claim[], open: OpenTransactions): Stability {
  const ended = claims.flatMap((claim) =>
    claim.kind === "marker" && claim.firstOffset !== null
      ? [[claim.firstOffset, head.logEnd + claim.offsetDelta] as const]
      : [],
  );
  const ending = [...(head.stability?.ending ?? []).filter(([, marker]) => marker >= head.hw), ...ended];
  const merged = [
    Math.min(...ending.map(([first]) => first)),
    Math.max(...ending.map(([, marker]) => marker)),
  ] as const;
  return { open: oldestOf(open.values()), ending: ending.length > endingMax ? [merged] : ending, isStale: false };
}

/** A transaction whose marker is truncated is open again. Below the high watermark the head no longer knows which. */
export function truncateStability({ stability, hw }: Head, logEnd: number): Stability | null {
  if (!stability || stability.isStale) return stability;
  if (logEnd < hw) return staleStability;
  const reopened = stability.ending.filter(([, marker]) => marker >= logEnd).map(([first]) => first);
  const firstOffset = Math.min(stability.open?.firstOffset ?? logEnd, ...reopened);
  const deadline = reopened.length > 0 ? 0 : (stability.open?.deadline ?? 0);
  // One that was merged from several also stands for earlier markers, which may have stayed.
  const ending = stability.ending
    .filter(([first]) => first < logEnd)
    .map(([first, marker]) => [first, Math.min(marker, logEnd - 1)] as const);
  return { open: firstOffset < logEnd ? { firstOffset, deadline } : null, ending, isStale: false };
}

export const isolations = ["read_committed", "read_uncommitted"] as const;

export type Isolation = (typeof isolations)[number];

/** The offset that a reader may read up to. */
export const readableEnd = (head: Head, isolation: Isolation = "read_committed"): number =>
  isolation === "read_committed" ? lastStableOffset(head) : head.hw;
