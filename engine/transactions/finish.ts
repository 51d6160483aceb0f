import { mapLimited } from "../../shared/concurrency.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Appender } from "../../shared/ports/services.ts";
import type { Marker } from "../../shared/protocol/claims.ts";
import { withOutcome } from "../../shared/protocol/groups/cursor.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import { markerRequest } from "../../shared/protocol/produce.ts";
import {
  aborting,
  type CursorRef,
  isOverdue,
  type Transaction,
  withFinished,
} from "../../shared/protocol/transaction.ts";
import { callsAtOnceMax, changeCursor, readCursor } from "../../shared/store/table/cursors.ts";
import { reviseTransaction } from "../../shared/store/table/transactions.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { withGroupCommit } from "../leader/group-commit/group-commit.ts";

/**
 * Carries out the outcome of a transaction that is `ending`. Anyone may do this, any number of times. It rejects if a
 * partition cannot take its marker now; the transaction then stays `ending`, and the sweep comes back to it.
 */
export async function finish(ctx: Context, transaction: Transaction, deadline: Deadline): Promise<void> {
  const { producerId, epoch: producerEpoch, serial, ended } = transaction;
  if (transaction.state !== "ending" || !ended) return;
  const marker = { producerId, producerEpoch, serial, outcome: ended.outcome };
  const { partitions, cursors } = transaction;
  const results = await withGroupCommit(ctx, (appender) =>
    Promise.allSettled([
      // Even a partition with nothing open gets one, since that is what stops a first batch that comes late.
      ...partitions.map((id) => writeMarker(appender, id, marker, deadline)),
      mapLimited(cursors, callsAtOnceMax, (cursor) => settleCursor(ctx, cursor, marker)),
    ]),
  );
  // What is done leaves the item. Otherwise, while one partition is offline, each try would mark the others again.
  const done = {
    partitions: partitions.filter((_, at) => results[at]?.status === "fulfilled"),
    cursors: results.at(-1)?.status === "fulfilled" ? cursors : [],
  };
  await reviseTransaction(ctx, producerId, (current) =>
    current?.serial === serial && current.state === "ending" ? withFinished(current, done) : undefined,
  );
  for (const result of results) if (result.status === "rejected") throw result.reason;
}

async function writeMarker(appender: Appender, id: PartitionId, marker: Marker, deadline: Deadline): Promise<void> {
  const outcome = await appender.append(markerRequest(id, marker, deadline.remainingMs));
  if (outcome.kind === "failed" && outcome.error.code !== "UNKNOWN_TOPIC_OR_PARTITION") throw outcome.error;
}

/** It is written even with nothing pending, so that a frozen process cannot add a pending offset afterwards. */
async function settleCursor(
  ctx: Context,
  { group, id }: CursorRef,
  { producerId, serial, outcome }: Marker,
): Promise<void> {
  await changeCursor(ctx, group, await readCursor(ctx, group, id), (cursor) =>
    withOutcome(cursor, producerId, serial, outcome === "commit"),
  );
}

/** Aborts the open transaction if `shouldAbort` says so, and finishes whatever is then ending. Gives the item as it was decided. */
export async function abortIf(
  ctx: Context,
  producerId: number,
  shouldAbort: (open: Transaction) => boolean,
  deadline: Deadline,
) {
  const transaction = await reviseTransaction(ctx, producerId, (current) =>
    current?.state === "open" && shouldAbort(current) ? aborting(current, current.epoch) : undefined,
  );
  if (transaction) await finish(ctx, transaction, deadline);
  return transaction;
}

export const endIfOverdue = (ctx: Context, producerId: number, deadline: Deadline) =>
  abortIf(ctx, producerId, (open) => isOverdue(open, ctx.clock.now()), deadline);
