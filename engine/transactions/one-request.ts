// A whole transaction at once, for HTTP callers and push handlers, which keep no session.
import { asLogError, LogError } from "../../shared/errors.ts";
import { producerIdFrom, shortHash } from "../../shared/hash.ts";
import { joinBatches, splitBatches } from "../../shared/kafka/batch.ts";
import { asTransactional } from "../../shared/kafka/batch-header.ts";
import type { Context } from "../../shared/ports/context.ts";
import { noSequence } from "../../shared/protocol/claims.ts";
import type { Cursor } from "../../shared/protocol/groups/cursor.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import type { Payload } from "../../shared/protocol/produce.ts";
import {
  aborting,
  ending,
  newTransaction,
  opened,
  type Transaction,
  type WrittenRange,
  withParticipants,
} from "../../shared/protocol/transaction.ts";
import { reviseTransaction } from "../../shared/store/table/transactions.ts";
import { Deadline, timedOut } from "../../shared/waiting.ts";
import { withGroupCommit } from "../leader/group-commit/group-commit.ts";
import { finishOrLeave, requireTransactions } from "./coordinator.ts";
import { abortIf, finish } from "./finish.ts";
import { addPending, refOf, type TransactionalOffset } from "./offsets.ts";

export type OneRequestOffset = TransactionalOffset &
  Readonly<{
    /** The offset that the input was read from. The cursor must still be there, so that input is consumed once. */
    from: number;
  }>;

export type TransactRequest = Readonly<{
  /** Made from the caller and its idempotency key, or else random. */
  name: string;
  /** Tells a repeat from another request that reuses the key. */
  digest: string;
  /** At most one for each partition. */
  batches: readonly Readonly<{ id: PartitionId; payload: Payload }>[];
  offsets: readonly OneRequestOffset[];
  timeoutMs: number;
}>;

/** `written` has one range for each of the batches that first committed under this name, in their order. */
export type Transacted = Readonly<{ written: readonly WrittenRange[]; duplicate: boolean }>;

/** A caller's keys are its own, so one caller cannot abort another's transaction or learn its offsets. */
export const nameFor = (caller: string, key: string): string =>
  `request/${shortHash(32, JSON.stringify([caller, key]))}`;

/** Each round ends an earlier attempt, or passes over another name with the same hash. */
const roundsMax = 6;
/** Keeps time for the commit, or for the abort. */
const writingShare = 0.8;
/** Ending may run this far past the deadline, since readers wait for it. */
const endingMsMin = 1_000;

/** All of it happens, or none. An error says in `written` whether it may have committed. */
export async function transact(ctx: Context, request: TransactRequest): Promise<Transacted> {
  const deadline = new Deadline(ctx.clock, request.timeoutMs);
  const refuse = (written: "no" | "maybe") => (error: unknown) => Promise.reject(asLogError(error).with({ written }));
  const open = await inTime(deadline, begin(ctx, request, deadline)).catch(refuse("no"));
  if (open.state !== "open") {
    await finishOrLeave(ctx, open, deadline);
    return { written: open.request?.written ?? [], duplicate: true };
  }

  const { producerId, serial } = open;
  const endingTime = () => new Deadline(ctx.clock, Math.max(endingMsMin, deadline.remainingMs));
  const writing = deadline.share(writingShare);
  const written = await inTime(writing, write(ctx, open, request, writing)).catch(async (error: unknown) => {
    // If this fails too, the transaction is overdue in a moment, and whoever it holds up aborts it.
    await endingTime().race(
      abortIf(ctx, producerId, (current) => current.serial === serial, endingTime()).catch(asLogError),
    );
    return refuse("no")(error);
  });

  const committing = reviseTransaction(ctx, producerId, (current) => {
    if (current?.serial !== serial || current.state !== "open" || !current.request) return undefined;
    return { ...ending(current, "commit"), request: { ...current.request, written } };
  });
  const decided = await inTime(endingTime(), committing).catch(refuse("maybe"));
  if (!decided || !hasCommitted(decided)) throw wasAborted().with({ written: "no" });
  // Whoever aborted this attempt may have used the key for other records.
  if (decided.request?.digest !== request.digest) throw keyReused().with({ written: "no" });
  await endingTime().race(finishOrLeave(ctx, decided, endingTime()));
  return { written: decided.request?.written ?? written, duplicate: decided.serial !== serial };
}

const wasAborted = () =>
  new LogError("REQUEST_TIMED_OUT", "the transaction was aborted, by its timeout or by a repeat of the request");

const keyReused = () =>
  new LogError("IDEMPOTENCY_KEY_REUSED", "this key was used for another transaction, which committed");

const hasCommitted = ({ state, ended }: Transaction): boolean => state !== "open" && ended?.outcome === "commit";

async function inTime<T>(deadline: Deadline, work: Promise<T>): Promise<T> {
  const result = await deadline.race(work);
  if (result === timedOut) throw new LogError("REQUEST_TIMED_OUT", "the transaction did not finish in time");
  return result;
}

/** Gives this attempt's open transaction, or the one that has already committed under the request's name. */
async function begin(ctx: Context, request: TransactRequest, deadline: Deadline): Promise<Transaction> {
  await requireTransactions(ctx);
  const { name, digest, timeoutMs } = request;
  const attempt = ctx.random.text(8);
  const participants = { partitions: request.batches.map(({ id }) => id), cursors: request.offsets.map(refOf) };
  // The id is a hash of the name, which saves the item that leads from one to the other.
  let producerId = producerIdFrom(name);
  for (let round = 0; round < roundsMax && !deadline.passed; round++) {
    const item = await reviseTransaction(ctx, producerId, (seen = newTransaction(name, producerId, timeoutMs)) => {
      const now = ctx.clock.now();
      if (seen.name !== name || seen.state === "ending" || seen.request?.attempt === attempt) return undefined;
      if (seen.state === "open") return aborting(seen, null);
      if (hasCommitted(seen) && now - seen.startedAt < ctx.tuning.idempotenceWindowMs) return undefined;
      const open = { ...opened(seen, now), timeoutMs: deadline.remainingMs, request: { digest, attempt, written: [] } };
      return withParticipants(open, participants);
    });
    if (item?.name !== name) producerId = producerIdFrom(`${producerId}${name}`);
    else if (item.state === "open") return item;
    else if (hasCommitted(item) && item.request?.digest === digest) return item;
    else if (hasCommitted(item)) throw keyReused();
    else await finish(ctx, item, deadline);
  }
  throw new LogError("CONCURRENT_TRANSACTIONS", "other requests with this key keep getting in the way");
}

async function write(
  ctx: Context,
  open: Transaction,
  request: TransactRequest,
  deadline: Deadline,
): Promise<WrittenRange[]> {
  const { name, producerId, epoch: producerEpoch, serial } = open;
  const terms = {
    acks: "all",
    sequence: { producerId, producerEpoch, firstSequence: noSequence },
    transaction: { name, serial },
  } as const;
  const appending = withGroupCommit(ctx, (appender) =>
    Promise.all(
      request.batches.map(async ({ id, payload }) => {
        const bytes = joinBatches(
          splitBatches(payload.bytes).map((batch) => asTransactional(batch, producerId, producerEpoch)),
        );
        const outcome = await appender.append({
          ...terms,
          id,
          payload: { ...payload, bytes },
          timeoutMs: deadline.remainingMs,
        });
        if (outcome.kind === "failed") throw outcome.error.with({ partition: id.partition });
        return { topic: id.topic, partition: id.partition, baseOffset: outcome.baseOffset, count: outcome.count };
      }),
    ),
  );
  const offsets = request.offsets.map((offset) => ({
    ...offset,
    check: (cursor: Cursor) => checkCursor(cursor, offset),
  }));
  const [written] = await Promise.all([appending, addPending(ctx, open, offsets)]).catch((error: unknown) => {
    // The item has moved on, which says nothing about the request itself.
    throw error instanceof LogError && error.code === "INVALID_TXN_STATE" ? wasAborted() : error;
  });
  return written;
}

function checkCursor(cursor: Cursor, { from, check }: OneRequestOffset): void {
  const { topic, partition } = cursor.id;
  check?.(cursor);
  if (cursor.pending)
    throw new LogError("CONCURRENT_TRANSACTIONS", `another transaction is committing ${topic}-${partition}`, {
      partition,
    });
  // A group with no offset yet may begin anywhere, and only one transaction can be its first.
  const committed = cursor.committed?.offset ?? from;
  if (committed === from) return;
  throw new LogError("OFFSET_MISMATCH", `the group's offset in ${topic}-${partition} is ${committed}, not ${from}`, {
    partition,
  });
}
