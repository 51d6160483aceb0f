import { mapLimited } from "../../shared/concurrency.ts";
import type { Context } from "../../shared/ports/context.ts";
import { totalClaimBytes } from "../../shared/protocol/claims.ts";
import { endOf, oldestEpochOfTail } from "../../shared/protocol/epoch-history.ts";
import type { Head } from "../../shared/protocol/head.ts";
import { tokensOf } from "../../shared/protocol/produce.ts";
import { dropSpilled } from "../../shared/protocol/transitions.ts";
import { backOff } from "../../shared/retry.ts";
import { transition } from "../../shared/store/table/heads.ts";
import { putPage } from "../../shared/store/table/pages.ts";
import { putTokenRecord } from "../../shared/store/table/tokens.ts";
import { attempt } from "../../shared/store-error.ts";
import { type Deadline, within } from "../../shared/waiting.ts";

/** With one more entry of the largest size, the head is still far below the 400 KB that an item may have. */
const tailClaimBytesMax = 64 * 1024;
const tokenWritesAtOnce = 64;
const spillWaitMs = 1_000;
/** About a tenth of a second in all, which is several times what a spill takes. */
const fullTailWaitsMax = 4;

/** Moves the tail's oldest epoch into a page and token items, which are in place before the head lets go of it. */
export async function spill(ctx: Context, head: Head): Promise<Head> {
  const entries = oldestEpochOfTail(head);
  const last = entries.at(-1);
  if (!last) return head;
  const putTokens = mapLimited(entries.flatMap(tokensOf), tokenWritesAtOnce, (use) =>
    putTokenRecord(ctx, head.id, use),
  );
  await Promise.all([putPage(ctx, head.id, entries), putTokens]);
  return (await transition(ctx, head, dropSpilled(head.leaderEpoch, endOf(last), ctx.tuning))).head;
}

/** For group commit, whose entries can be large, and which spills one at a time by itself. */
export const isSpillDue = ({ tuning }: Context, { tail }: Head): boolean =>
  tail.length >= tuning.spillAtEntries || totalClaimBytes(tail) >= tuning.spillAtClaimBytes;

export const hasRoom = ({ tuning }: Context, { tail }: Head): boolean =>
  tail.length < tuning.tailEntriesMax && totalClaimBytes(tail) < tailClaimBytesMax;

/** The spill that falls to the append which has just made `head`. If it fails or is slow, a later producer does it. */
export async function spillIfDue(ctx: Context, head: Head, deadline: Deadline): Promise<void> {
  if (head.tail.length % ctx.tuning.spillAtEntries !== 0) return;
  await within(ctx.clock, Math.min(spillWaitMs, deadline.remainingMs / 2), attempt(spill(ctx, head)));
}

/**
 * One producer's wait for room in a full tail. Whoever filled the tail is most likely spilling it, and if every waiting
 * producer helped at once, they would pay for the same items many times.
 */
export class FullTailWait {
  #last: Readonly<{ tailStart: number; waits: number }> | undefined;

  /** Pauses, or spills after a few pauses. The caller then reads the head again. */
  async next(ctx: Context, head: Head): Promise<void> {
    const waits = this.#last?.tailStart === head.tailStart ? this.#last.waits + 1 : 1;
    // Full again after a spill: the item's write limit binds, and refused appends only use more of it.
    const isSaturated = waits === 1 && this.#last !== undefined;
    this.#last = { tailStart: head.tailStart, waits };
    if (waits > fullTailWaitsMax) await spill(ctx, head);
    else await backOff(ctx, isSaturated ? fullTailWaitsMax : waits - 1);
  }
}
