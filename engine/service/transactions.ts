// Transactions that are sent in one request, and what operators do with any transaction.

import { LogError, quote } from "../../shared/errors.ts";
import { shortHash } from "../../shared/hash.ts";
import { allows, authorize, onGroup, onTopic, onTransaction, type Principal } from "../../shared/protocol/scopes.ts";
import { deadlineOf, type Transaction } from "../../shared/protocol/transaction.ts";
import type { Paging } from "../../shared/store/table/paging.ts";
import { readTransaction, unfinishedTransactions } from "../../shared/store/table/transactions.ts";
import { Deadline } from "../../shared/waiting.ts";
import { type GroupOffsets, offsetsOf } from "../groups/consumed-offsets.ts";
import { digestOf } from "../leader/payload.ts";
import type { AddressedRecord } from "../records/json-record.ts";
import { findTransaction } from "../transactions/coordinator.ts";
import { abortIf } from "../transactions/finish.ts";
import * as oneRequest from "../transactions/one-request.ts";
import { activeProducers } from "../transactions/producers.ts";
import { batchesOf } from "../transactions/records.ts";
import { type Call, partitionOperation } from "./call.ts";

export type TransactRequest = Readonly<{
  records: readonly AddressedRecord[];
  group?: GroupOffsets | undefined;
  idempotencyKey?: string | undefined;
  timeoutMs: number;
}>;

/** Needs `produce` on the records' topics, and `consume` on the group and on the offsets' topics. */
export async function transact({ ctx, caller }: Call, request: TransactRequest): Promise<oneRequest.Transacted> {
  const { records, group, idempotencyKey = ctx.random.text(22) } = request;
  const deadline = new Deadline(ctx.clock, request.timeoutMs);
  if (records.length === 0 && !group) throw new LogError("INVALID_REQUEST", "A transaction needs records, or offsets");
  for (const topic of new Set(records.map(({ topic }) => topic))) authorize(caller, onTopic("produce", topic));
  if (group) authorize(caller, onGroup("consume", group.name));
  for (const { topic } of group?.offsets ?? []) authorize(caller, onTopic("consume", topic));
  const batches = await batchesOf(ctx, records);
  const offsets = group ? await offsetsOf(ctx, group) : [];
  const name = oneRequest.nameFor(caller.id, idempotencyKey);
  return oneRequest.transact(ctx, {
    name,
    digest: requestDigest(request),
    batches,
    offsets,
    timeoutMs: deadline.remainingMs,
  });
}

/** It leaves out the member and its fence, which a processor that has restarted would send differently. */
function requestDigest({ records, group }: TransactRequest): string {
  const targets = records.map(({ topic, partition }) => [topic, partition]);
  const moves = group?.offsets.map(({ topic, partition, from, offset }) => [topic, partition, from, offset]);
  return shortHash(22, digestOf(records), JSON.stringify([targets, group?.name, moves]));
}

/** Past this a page may be short. */
const transactionsReadMax = 10_000;

/** The transactions that are open or ending and that the caller may describe, in order of producer id. */
export async function listTransactions({ ctx, caller }: Call, { limit, cursor = "0" }: Paging) {
  if (!/^\d{1,16}$/.test(cursor)) throw new LogError("INVALID_REQUEST", "cursor is not the nextCursor of this list");
  const transactions: TransactionSummary[] = [];
  let read = 0;
  for await (const transaction of unfinishedTransactions(ctx, Number(cursor))) {
    const isFull = transactions.length === limit || read++ === transactionsReadMax;
    if (isFull) return { transactions, nextCursor: String(transaction.producerId) };
    if (allows(caller, onTransaction("describe", transaction.name))) transactions.push(summaryOf(caller, transaction));
  }
  return { transactions };
}

/** The latest state of a Kafka transactional id, without the partitions that the caller may not describe. */
export async function describeTransaction({ ctx, caller }: Call, name: string): Promise<Transaction> {
  authorize(caller, onTransaction("describe", name));
  const found = await findTransaction(ctx, name);
  if (!found) throw new LogError("UNKNOWN_TRANSACTION", `There is no transactional id ${quote(name)}`);
  return { ...found, partitions: found.partitions.filter(({ topic }) => allows(caller, onTopic("describe", topic))) };
}

export const describeProducers = partitionOperation("consume", activeProducers);

/** Aborts the producer's open transaction, and fences the producer. One that has been decided keeps its outcome. */
export async function abortTransaction({ ctx, caller, limits }: Call, producerId: number) {
  const seen = await readTransaction(ctx, producerId);
  const isVisible = seen && seen.state !== "idle" && allows(caller, onTransaction("describe", seen.name));
  if (!isVisible) throw new LogError("UNKNOWN_TRANSACTION", `The producer ${producerId} has no open transaction`);
  authorize(caller, onTransaction("admin", seen.name));
  const deadline = new Deadline(ctx.clock, limits.readMsMax);
  const { ended } = (await abortIf(ctx, producerId, ({ serial }) => serial === seen.serial, deadline)) ?? seen;
  if (ended?.serial === seen.serial && ended.outcome === "abort")
    return summaryOf(caller, { ...seen, state: "ending", ended });
  throw new LogError("INVALID_TXN_STATE", `The transaction of producer ${producerId} was ended by its producer first`);
}

type TransactionSummary = ReturnType<typeof summaryOf>;

function summaryOf(caller: Principal, transaction: Transaction) {
  const { name, producerId, epoch, state, ended, startedAt, request } = transaction;
  const groups = new Set(transaction.cursors.map(({ group }) => group.name));
  return {
    producerId,
    producerEpoch: epoch,
    transactionalId: request ? null : name,
    state:
      state === "open"
        ? ("open" as const)
        : ended?.outcome === "commit"
          ? ("committing" as const)
          : ("aborting" as const),
    startedAt,
    expiresAt: deadlineOf(transaction),
    partitions: transaction.partitions
      .filter(({ topic }) => allows(caller, onTopic("describe", topic)))
      .map(({ topic, partition }) => ({ topic, partition })),
    groups: [...groups].filter((group) => allows(caller, onGroup("describe", group))),
  };
}
