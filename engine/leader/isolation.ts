import { isControl } from "../../shared/kafka/batch-header.ts";
import type { Batch } from "../../shared/kafka/record.ts";
import { abortedBy } from "../../shared/kafka/transactions.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Head } from "../../shared/protocol/head.ts";
import type { AbortedTransaction } from "../../shared/protocol/stability.ts";
import { claimCheck } from "../../shared/store/table/schedule.ts";
import { attempt } from "../../shared/store-error.ts";

/** For readers that do not filter for themselves, as Kafka's clients do. */
export function hiddenBy(aborted: readonly AbortedTransaction[]): (batch: Batch) => boolean {
  const isAborted = abortedBy(aborted);
  return (batch) => isControl(batch) || isAborted(batch) !== undefined;
}

/** For a reader at `offset`. If an overdue transaction holds it up, the controller is asked to end that one now. */
export async function hurryIfHeldUp(ctx: Context, head: Head, offset: number): Promise<void> {
  const open = head.stability?.open;
  if (!open || offset < open.firstOffset || offset >= head.hw || ctx.clock.now() <= open.deadline) return;
  if ((await attempt(claimCheck(ctx, "transactions", head))) !== true) return;
  await attempt(ctx.tasks.start({ kind: "checkTransactions", partition: head.id }));
}
