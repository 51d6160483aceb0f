import { shortHash } from "../../hash.ts";
import type { Context } from "../../ports/context.ts";
import type { Item, Key } from "../../ports/table.ts";
import type { Transaction } from "../../protocol/transaction.ts";
import { queryAll, sortable } from "./paging.ts";
import { readState, reviseState, stateOf } from "./revised.ts";
import { unfinishedIpk, unfinishedTransactionPrefix } from "./topics.ts";

// The item is kept under its producer id, which is all that a partition knows of it. Another leads there from its name.

/** Kafka's default `transactional.id.expiration.ms`. */
const idleKeptMs = 7 * 24 * 60 * 60_000;

export const transactionKey = (producerId: number): Key => ({ pk: `transaction#${producerId}`, sk: "transaction" });

/** A hash, since a name may be longer than a key. */
const nameKey = (name: string): Key => ({ pk: `transactional-id#${shortHash(32, name)}`, sk: "id" });

export const readTransaction = (ctx: Context, producerId: number): Promise<Transaction | undefined> =>
  readState<Transaction>(ctx, "transaction", transactionKey(producerId));

/** Compare-and-swap. `revise` may be handed its own result when an answer was lost. */
export function reviseTransaction(
  ctx: Context,
  producerId: number,
  revise: (transaction: Transaction | undefined) => Transaction | undefined,
): Promise<Transaction | undefined> {
  return reviseState<Transaction>(ctx, "transaction", transactionKey(producerId), revise, ({ state, request }) => {
    // By producer id and not by deadline, so that the index's writes spread and ending one does not move it.
    if (state !== "idle") return { ipk: unfinishedIpk, isk: unfinishedTransactionPrefix + sortable(producerId) };
    return { ttl: Math.ceil((ctx.clock.now() + (request ? ctx.tuning.idempotenceWindowMs : idleKeptMs)) / 1000) };
  });
}

export const readProducerId = (ctx: Context, name: string): Promise<number | undefined> =>
  readState<number>(ctx, "transactional id", nameKey(name));

/** Gives `name` the id `next` if it still has `seen`, and gives the id that it has afterwards. */
export async function replaceProducerId(
  ctx: Context,
  name: string,
  seen: number | undefined,
  next: number,
): Promise<number> {
  return (
    (await reviseState<number>(ctx, "transactional id", nameKey(name), (id) => (id === seen ? next : undefined))) ??
    next
  );
}

/** Those that are open or ending, by producer id, from the index, which may be a moment behind. */
export async function* unfinishedTransactions(ctx: Context, fromProducerId = 0): AsyncGenerator<Transaction> {
  const query = { pk: unfinishedIpk, index: true, from: unfinishedTransactionPrefix + sortable(fromProducerId) };
  for await (const item of queryAll(ctx.table, query)) yield transactionOf(item);
}

const transactionOf = (item: Item) => stateOf<Transaction>("transaction", item);
