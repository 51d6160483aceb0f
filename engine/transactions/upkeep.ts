// What the controller does about transactions, so that none needs a live producer or gateway to end.
import { mapLimited } from "../../shared/concurrency.ts";
import { asLogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import { healingMarker } from "../../shared/protocol/judge.ts";
import { type OpenTransaction, oldestOf } from "../../shared/protocol/stability.ts";
import { hasLeftBehind, isOverdue, type Transaction } from "../../shared/protocol/transaction.ts";
import { correctStability } from "../../shared/store/table/heads.ts";
import { unfinishedTransactions } from "../../shared/store/table/transactions.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { withGroupCommit } from "../leader/group-commit/group-commit.ts";
import { heal } from "../leader/heal.ts";
import { openTransactionCache } from "../leader/producer-cache.ts";
import { withFreshHead } from "../replicas/failover-read.ts";
import { endIfOverdue } from "./finish.ts";

const transactionsAtOnce = 16;
/** The rest wait for the next sweep. */
const duePerSweepMax = 1_000;
/** So that one whose partition is offline does not take all of the sweep's time. */
const eachShare = 0.3;

/** Aborts the transactions that are overdue, finishes those that are ending, and reports the age of the oldest. */
export async function sweepTransactions(ctx: Context, deadline: Deadline): Promise<void> {
  const now = ctx.clock.now();
  const due: Transaction[] = [];
  let oldest = now;
  for await (const transaction of unfinishedTransactions(ctx)) {
    oldest = Math.min(oldest, transaction.startedAt);
    if (transaction.state === "ending" || isOverdue(transaction, now)) due.push(transaction);
    if (deadline.passed || due.length === duePerSweepMax) break;
  }
  if (oldest < now) ctx.telemetry.metric("OldestTransactionSeconds", Math.ceil((now - oldest) / 1000));
  await mapLimited(due, transactionsAtOnce, async ({ producerId }) => {
    if (deadline.passed) return;
    await endIfOverdue(ctx, producerId, deadline.share(eachShare)).catch((error: unknown) => {
      ctx.telemetry.log("warn", "A transaction cannot be ended yet", { producerId, cause: asLogError(error).message });
    });
  });
}

/** The transactions that are open at the end of the partition's log. */
export function openTransactionsOf(ctx: Context, id: PartitionId) {
  return withFreshHead(ctx, id, async (head) => {
    const open: OpenTransaction[] = head.stability?.open
      ? [...(await openTransactionCache(ctx).at(head)).values()]
      : [];
    return { head, open };
  });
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
  await mapLimited(open, transactionsAtOnce, async (each) => {
    const item = await endIfOverdue(ctx, each.producerId, deadline);
    if (!hasLeftBehind(item, each.serial)) return;
    const outcome = await withGroupCommit(ctx, (appender) =>
      heal(ctx, appender, head, healingMarker(each, item), deadline.remainingMs),
    );
    if (outcome.kind === "failed") throw outcome.error;
  });
  return true;
}
