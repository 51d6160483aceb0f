import type { Context } from "../../shared/ports/context.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import { lastSequenceOf } from "../../shared/protocol/producers.ts";
import { openTransactionCache, producerCache } from "../leader/producer-cache.ts";
import { withFreshHead } from "../replicas/failover-read.ts";

/** The producers that a partition remembers, and where each one's open transaction began. */
export function activeProducers(ctx: Context, id: PartitionId) {
  return withFreshHead(ctx, id, async (head) => {
    const producers = await producerCache(ctx).at(head);
    const open = head.stability?.open ? await openTransactionCache(ctx).at(head) : undefined;
    return Array.from(producers, ([producerId, producer]) => ({
      producerId,
      producerEpoch: producer.epoch,
      lastSequence: lastSequenceOf(producer),
      lastTimestamp: producer.time,
      transactionStartOffset: open?.get(producerId)?.firstOffset,
    }));
  });
}
