import { mapLimited } from "../../shared/concurrency.ts";
import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import { GroupRefusal } from "../../shared/protocol/groups/classic/state.ts";
import { type Cursor, type Position, withOutcome, withPending } from "../../shared/protocol/groups/cursor.ts";
import {
  type CursorRef,
  checkProducer,
  hasLeftBehind,
  invalidState,
  type ProducerIdentity,
  type Transaction,
} from "../../shared/protocol/transaction.ts";
import { callsAtOnceMax, changeCursor, readCursor } from "../../shared/store/table/cursors.ts";
import { readTransaction, reviseTransaction } from "../../shared/store/table/transactions.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { addToTransaction, type TransactionCall } from "./coordinator.ts";
import { endIfOverdue } from "./finish.ts";

export type TransactionalOffset = CursorRef &
  Readonly<{
    position: Position;
    metadata?: string | undefined;
    /** Throws unless the offset may be added to this cursor. It is part of the conditional write. */
    check?(cursor: Cursor): void;
  }>;

const conflictsMax = 8;

/**
 * Adds offsets to the open transaction. `checkMember` throws if the group has moved on from the member. It is asked after the
 * offsets are pending: a member that takes over later waits for them, and one that took over earlier is seen here.
 */
export async function commitOffsets(
  call: TransactionCall,
  producer: ProducerIdentity,
  offsets: readonly TransactionalOffset[],
  checkMember: () => Promise<void>,
): Promise<void> {
  const { ctx } = call;
  const open = await addToTransaction(call, producer, { cursors: offsets.map(refOf) }, true);
  await addPending(ctx, open, offsets);
  await checkMember().catch(async (error: unknown) => {
    // A check that merely failed is made again when the client repeats the request.
    const isFenced = error instanceof GroupRefusal || (error instanceof LogError && !error.retriable);
    if (!isFenced) throw error;
    await reviseTransaction(ctx, open.producerId, (current) =>
      current?.serial === open.serial && current.state === "open" && !current.mustAbort
        ? { ...current, mustAbort: true }
        : undefined,
    );
    throw error;
  });
}

export const refOf = ({ group, id }: CursorRef): CursorRef => ({ group: { name: group.name, id: group.id }, id });

/** The cursors must have been added to `open`. */
export async function addPending(
  ctx: Context,
  open: Transaction,
  offsets: readonly TransactionalOffset[],
): Promise<void> {
  await mapLimited(offsets, callsAtOnceMax, (offset) => addOnePending(ctx, open, offset));
}

async function addOnePending(
  ctx: Context,
  open: Transaction,
  { group, id, position, metadata, check }: TransactionalOffset,
): Promise<void> {
  const { producerId, serial } = open;
  const pending = { producerId, serial, position, metadata };
  let seen = await readCursor(ctx, group, id);
  for (let conflicts = 0; conflicts < conflictsMax; conflicts++) {
    const next = withPending(seen, pending);
    if (!next) return;
    // The cursor first, and then the item. Whoever ends the transaction later raises the cursor's version.
    const current = checkProducer(await readTransaction(ctx, producerId), open);
    if (current.state !== "open" || current.serial !== serial)
      throw invalidState(current, "has ended since this request arrived");
    check?.(seen);
    const { version } = seen;
    seen = await changeCursor(ctx, group, seen, (cursor) => (cursor.version === version ? next : undefined));
  }
  if (withPending(seen, pending))
    throw new LogError("THROTTLED", `too many requests are changing the group's offset in ${id.topic}-${id.partition}`);
}

/**
 * For whoever is held up by a cursor's pending offsets. It ends their transactions if they are overdue or already
 * decided, and gives the cursor as it is then.
 */
export async function settlePending(
  ctx: Context,
  group: CursorRef["group"],
  cursor: Cursor,
  deadline: Deadline,
): Promise<Cursor> {
  if (!cursor.pending) return cursor;
  const orphans = await Promise.all(
    cursor.pending.map(async (offset) =>
      hasLeftBehind(await endIfOverdue(ctx, offset.producerId, deadline), offset.serial) ? [offset] : [],
    ),
  );
  // After a restore of the table, a cursor can have an offset that no transaction will ever settle.
  const without = (current: Cursor) =>
    orphans.flat().reduce((next, { producerId, serial }) => withOutcome(next, producerId, serial, false), current);
  return changeCursor(ctx, group, await readCursor(ctx, group, cursor.id), (current) =>
    without(current) === current ? undefined : without(current),
  );
}
