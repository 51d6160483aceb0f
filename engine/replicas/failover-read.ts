import { firstSuccess } from "../../shared/concurrency.ts";
import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Head, PartitionId, Replica } from "../../shared/protocol/head.ts";
import { BrokerError, type ReplicaView, Unreadable } from "../../shared/store/objects/replica-objects.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { StaleHead } from "../../shared/store/table/pages.ts";
import { StoreError } from "../../shared/store-error.ts";
import { reportIfLost } from "./read-replica.ts";

/** A replica that takes longer than this has the next one asked as well. */
const staggerMs = 1_000;
const staleHeadsMax = 6;

/**
 * Runs `read` on the current head, and again on a newer one if garbage collection has deleted what the old one referred
 * to.
 */
export async function withFreshHead<T>(ctx: Context, id: PartitionId, read: (head: Head) => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await read(await readHead(ctx, id));
    } catch (error) {
      if (!(error instanceof StaleHead)) throw error;
      if (tries === staleHeadsMax) throw new LogError("STORAGE_ERROR", `the log kept changing: ${error.message}`);
    }
  }
}

/** The replicas that hold `offset`: the leader, then the rest of the ISR, then the others. */
export function readOrder(head: Head, offset: number): Replica[] {
  const rank = ({ broker }: Replica) => (broker === head.leader ? 0 : head.isr.includes(broker) ? 1 : 2);
  return head.replicas.filter((replica) => replica.end > offset).sort((a, b) => rank(a) - rank(b));
}

/** What the first of `replicas` to answer gives. Damage met on the way is reported for repair, and never served. */
export async function readAnywhere<T>(
  ctx: Context,
  head: Head,
  replicas: readonly Replica[],
  read: (view: ReplicaView) => Promise<T>,
): Promise<T> {
  let stale: StaleHead | undefined;
  const ways = replicas.map((replica) => async () => {
    try {
      if (stale) throw stale;
      return await read({ ctx, head, replica });
    } catch (error) {
      if (error instanceof StaleHead) stale = error;
      if (!(error instanceof Unreadable)) throw error;
      if (!(await reportIfLost(ctx, head, error))) stale = new StaleHead(error.message);
      throw error;
    }
  });
  try {
    if (ways.length === 0) throw new Unreadable(0, 0, "none holds this offset");
    return await firstSuccess(ctx.clock, staggerMs, ways);
  } catch (error) {
    throw stale ?? unavailable(head, error);
  }
}

function unavailable(head: Head, error: unknown): unknown {
  if (!(error instanceof Unreadable || error instanceof BrokerError)) return error;
  if (error instanceof StoreError && error.failure === "throttled") return error;
  const code = head.leader === null ? "LEADER_NOT_AVAILABLE" : "REPLICA_NOT_AVAILABLE";
  return new LogError(code, `no replica that was asked can serve these records: ${error.message}`);
}
