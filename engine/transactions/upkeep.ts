// What the controller does about transactions, so that none needs a live producer or gateway to end.

import { mapLimited } from "../../shared/concurrency.ts";
import { asLogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import { healingMarker } from "../../shared/protocol/judge.ts";
import { oldestOf } from "../../shared/protocol/stability.ts";
import { hasMarked, isOverdue, type Transaction } from "../../shared/protocol/transaction.ts";
import { correctStability } from "../../shared/store/table/heads.ts";
import { readTransaction, unfinishedTransactions } from "../../shared/store/table/transactions.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { withGroupCommit } from "../leader/group-commit/group-commit.ts";
import { heal, openTransactionsOf } from "../leader/heal.ts";
import { endIfOverdue } from "./finish.ts";

const transactionsAtOnce = 16;
/** The rest wait for the next sweep. */
const duePerSweepMax = 1_000;
/** So that one whose partition is offline does not take all of the sweep's time. */
const eachShare = 0.3;

const isDue = (transaction: Transaction, now: number) => transaction.state === "ending" || isOverdue(transaction, now);

/** Aborts the transactions that are overdue, finishes those that are ending, and reports the age of the oldest. */
export async function sweepTransactions(ctx: Context, deadline: Deadline): Promise<void> {
  const now = ctx.clock.now();
  const due: Transaction[] = [];
  let oldest = now;
  for await (const transaction of unfinishedTransactions(ctx)) {
    oldest = Math.min(oldest, transaction.startedAt);
    if (isDue(transaction, now)) due.push(transaction);
    if (deadline.passed || due.length === duePerSweepMax) break;
  }
  if (oldest < now) ctx.telemetry.metric("OldestTransactionSeconds", Math.ceil((now - oldest) / 1000));
  await endEach(ctx, due, async (shared, { producerId }) => {
    if (deadline.passed) return;
    await endIfOverdue(shared, producerId, deadline.share(eachShare)).catch((error: unknown) => {
      ctx.telemetry.log("warn", "A transaction cannot be ended yet", { producerId, cause: asLogError(error).message });
    });
  });
}

/** Through one group commit, so that markers for one partition share an entry and the wait for its followers. */
function endEach<T>(ctx: Context, transactions: readonly T[], end: (shared: Context, each: T) => Promise<void>) {
  return withGroupCommit(ctx, (groupCommit) =>
    mapLimited(transactions, transactionsAtOnce, (each) => end({ ...ctx, groupCommit }, each)),
  );
}

/**
 * Ends what is open in one partition and should not be: overdue, already decided, or left without its marker by an
 * unclean election. False if an append got in the way, and it has to be done again.
 */
export async function checkTransactions(ctx: Context, id: PartitionId, deadline: Deadline): Promise<boolean> {
  const { head, open } = await openTransactionsOf(ctx, id);
  const { stability } = head;
  if (!stability?.open) return true;
  const oldest = oldestOf(open);
  if (
    stability.isStale ||
    oldest?.firstOffset !== stability.open.firstOffset ||
    oldest.deadline !== stability.open.deadline
  ) {
    if (!(await correctStability(ctx, head, { ...stability, open: oldest, isStale: false })).applied) return false;
  }
  await endEach(ctx, open, async (shared, each) => {
    let item = await readTransaction(ctx, each.producerId);
    if (item && !hasMarked(item, each.serial, id) && isDue(item, ctx.clock.now())) {
      await endIfOverdue(shared, each.producerId, deadline);
      // Another finisher, which saw the marker before it was cut, may have made this one's marker obsolete.
      item = await readTransaction(ctx, each.producerId);
    }
    if (!hasMarked(item, each.serial, id)) return;
    const failure = await withGroupCommit(shared, (appender) =>
      heal(ctx, appender, id, healingMarker(each, item), deadline.remainingMs),
    );
    if (failure) throw failure;
  });
  return true;
}
