// Kafka's transaction API. Any process may answer any request, since all state is in the transaction's item.
import { asLogError, LogError, quote } from "../../shared/errors.ts";
import { producerIdFrom } from "../../shared/hash.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Outcome } from "../../shared/protocol/claims.ts";
import {
  aborting,
  checkProducer,
  ending,
  epochMax,
  invalidState,
  newTransaction,
  opened,
  type Participants,
  type ProducerIdentity,
  type Transaction,
  transactionTimeoutMsMax,
  withParticipants,
} from "../../shared/protocol/transaction.ts";
import { allowedFormat, needsFormat2, newestFormat } from "../../shared/store/table/cluster-format.ts";
import {
  readProducerId,
  readTransaction,
  replaceProducerId,
  reviseTransaction,
} from "../../shared/store/table/transactions.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { finish } from "./finish.ts";

/** `signal` is aborted when the request's connection has closed, which makes the request one that may come very late. */
export type TransactionCall = Readonly<{ ctx: Context; deadline: Deadline; signal?: AbortSignal | undefined }>;

export type Init = Readonly<{
  name: string;
  timeoutMs: number;
  /** Given by a producer that asks for a new epoch of its own. */
  current?: Omit<ProducerIdentity, "name"> | undefined;
}>;

/** Each round ends an earlier transaction, or loses a race with another producer. */
const roundsMax = 5;

const stillEnding = (name: string) =>
  new LogError("CONCURRENT_TRANSACTIONS", `the last transaction of ${quote(name)} is still ending`);

export async function requireTransactions(ctx: Context): Promise<void> {
  if ((await allowedFormat(ctx)) < newestFormat) throw needsFormat2("a transaction");
}

/** Fences every earlier producer with this transactional id, and aborts what one has left open. */
export async function initProducer(
  call: TransactionCall,
  { name, timeoutMs, current }: Init,
): Promise<ProducerIdentity> {
  const { ctx } = call;
  if (!(timeoutMs > 0 && timeoutMs <= transactionTimeoutMsMax)) {
    throw new LogError(
      "INVALID_TRANSACTION_TIMEOUT",
      `a transaction's timeout is from 1 to ${transactionTimeoutMsMax} ms, not ${timeoutMs}`,
    );
  }
  await requireTransactions(ctx);
  for (let round = 0; round < roundsMax; round++) {
    const producerId = await readProducerId(ctx, name);
    const item =
      producerId === undefined
        ? undefined
        : await reviseTransaction(ctx, producerId, (seen) => seen && reinitialised(call, seen, timeoutMs, current));
    if (item?.state === "ending") await finishOrRefuse(call, item);
    else if (item && item.epoch <= epochMax) return { name, producerId: item.producerId, epoch: item.epoch };
    else {
      // The id is new, has expired, or has used up its epochs. The item comes first, so a name never leads nowhere.
      const fresh = { ...newTransaction(name, producerIdFrom(ctx.random.text(16)), timeoutMs), replaces: producerId };
      await reviseTransaction(ctx, fresh.producerId, (seen) => (seen ? undefined : fresh));
      if ((await replaceProducerId(ctx, name, producerId, fresh.producerId)) === fresh.producerId)
        return { name, producerId: fresh.producerId, epoch: 0 };
    }
  }
  throw stillEnding(name);
}

function reinitialised(
  call: TransactionCall,
  item: Transaction,
  timeoutMs: number,
  current: Init["current"],
): Transaction | undefined {
  refuseIfGone(call);
  if (item.state === "ending" || item.epoch > epochMax) return undefined;
  if (current) {
    const isOwn = current.producerId === item.producerId;
    // A retry, or the first request after a timeout or a change of id, gets the epoch that was made for it.
    const isRetry = isOwn
      ? current.epoch === item.previousEpoch
      : current.producerId === item.replaces && item.epoch === 0;
    if (isRetry && item.state === "idle") return undefined;
    if (!isOwn || current.epoch !== item.epoch) {
      throw new LogError("PRODUCER_FENCED", `a newer producer has taken the transactional id ${quote(item.name)}`);
    }
  }
  const previousEpoch = current?.epoch ?? null;
  if (item.state === "open") return { ...aborting(item, previousEpoch), timeoutMs };
  return { ...item, epoch: item.epoch + 1, previousEpoch, timeoutMs };
}

/** Opens a transaction if none is open, and adds to it. With `onlyOpen` it does not open one. Gives the item. */
export async function addToTransaction(
  call: TransactionCall,
  producer: ProducerIdentity,
  more: Participants,
  onlyOpen = false,
): Promise<Transaction> {
  const { ctx } = call;
  let serial: number | undefined;
  for (let round = 0; round < roundsMax; round++) {
    const item = await reviseTransaction(ctx, producer.producerId, (seen) => {
      refuseIfGone(call);
      const current = checkProducer(seen, producer);
      if (onlyOpen && current.state !== "open") throw invalidState(current, "is not open");
      // A request acts only on the first transaction that it sees, or it could open one that its producer knows nothing of.
      const wanted = current.state === "open" ? current.serial : current.serial + 1;
      serial ??= wanted;
      if (wanted !== serial) throw invalidState(current, "has ended since this request arrived");
      if (current.state === "ending") return undefined;
      const next = withParticipants(current.state === "open" ? current : opened(current, ctx.clock.now()), more);
      return next === current ? undefined : next;
    });
    if (item?.state === "open") return item;
    if (item) await finishOrRefuse(call, item);
  }
  throw stillEnding(producer.name);
}

/** Once this has stored the outcome it succeeds, even if the markers must be left to the sweep. */
export async function endTransaction(
  call: TransactionCall,
  producer: ProducerIdentity,
  outcome: Outcome,
): Promise<void> {
  const { ctx, deadline } = call;
  let serial: number | undefined;
  const item = await reviseTransaction(ctx, producer.producerId, (seen) => {
    const current = checkProducer(seen, producer);
    serial ??= current.serial;
    if (current.serial !== serial) throw invalidState(current, "has ended since this request arrived");
    if (current.state !== "open") {
      const isRepeat =
        current.ended?.serial === serial && current.ended.byProducer && current.ended.outcome === outcome;
      if (isRepeat) return undefined;
      throw invalidState(current, "is not open");
    }
    if (outcome === "commit" && current.mustAbort)
      throw invalidState(current, "has an offset of a member that was fenced, and can only abort");
    refuseIfGone(call);
    return ending(current, outcome);
  });
  if (item) await finishOrLeave(ctx, item, deadline);
}

export async function finishOrLeave(ctx: Context, item: Transaction, deadline: Deadline): Promise<void> {
  await finish(ctx, item, deadline).catch((error: unknown) => {
    ctx.telemetry.log("warn", "A transaction is left for the sweep to finish", {
      producerId: item.producerId,
      cause: asLogError(error).message,
    });
  });
}

async function finishOrRefuse({ ctx, deadline }: TransactionCall, item: Transaction): Promise<void> {
  await finish(ctx, item, deadline).catch((error: unknown) => {
    throw new LogError("CONCURRENT_TRANSACTIONS", `${stillEnding(item.name).message}: ${asLogError(error).message}`);
  });
}

/** Its client has sent it again elsewhere, and may be a whole transaction further on by now. */
function refuseIfGone({ signal }: TransactionCall): void {
  if (signal?.aborted) throw new LogError("REQUEST_TIMED_OUT", "the request's connection has closed");
}

export async function findTransaction(ctx: Context, name: string): Promise<Transaction | undefined> {
  const producerId = await readProducerId(ctx, name);
  return producerId === undefined ? undefined : readTransaction(ctx, producerId);
}
