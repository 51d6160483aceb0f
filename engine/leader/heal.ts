import { asLogError, type LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Appender } from "../../shared/ports/services.ts";
import type { Marker } from "../../shared/protocol/claims.ts";
import { eventOfHealing } from "../../shared/protocol/events.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import { markerRequest } from "../../shared/protocol/produce.ts";
import { requireEvent } from "../../shared/store/table/history.ts";
import { withFreshHead } from "../replicas/failover-read.ts";
import { openTransactionCache } from "./producer-cache.ts";

/** The transactions that are open at the end of the partition's log. */
export function openTransactionsOf(ctx: Context, id: PartitionId) {
  return withFreshHead(ctx, id, async (head) => {
    const open = head.stability?.open ? [...(await openTransactionCache(ctx).at(head)).values()] : [];
    return { head, open };
  });
}

/**
 * Ends a transaction that its item is done with, if it is still open in this partition. The event comes before the
 * marker, so that no transaction is torn without one.
 */
export async function heal(
  ctx: Context,
  appender: Appender,
  id: PartitionId,
  marker: Marker,
  timeoutMs: number,
): Promise<LogError | undefined> {
  try {
    // The caller's head is older than the item, and may merely be from before the marker.
    const { head, open } = await openTransactionsOf(ctx, id);
    const lost = open.find(({ producerId, serial }) => producerId === marker.producerId && serial === marker.serial);
    if (!lost) return undefined;
    // Appends do not raise the version that orders events, so the offset keeps these apart. An election's has index 0.
    await requireEvent(ctx, head, eventOfHealing(head, lost, marker.outcome, ctx.clock.now()), 1 + lost.firstOffset);
  } catch (error) {
    return asLogError(error);
  }
  const outcome = await appender.append(markerRequest(id, { ...marker, heals: true }, timeoutMs));
  return outcome.kind === "failed" ? outcome.error : undefined;
}
