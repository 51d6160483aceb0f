// The words that stories about transactions are told in.

import assert from "node:assert/strict";
import { runTask } from "../../engine/controller/tasks.ts";
import { withGroupCommit } from "../../engine/leader/group-commit/group-commit.ts";
import { payloadOfRecords } from "../../engine/leader/payload.ts";
import { addToTransaction, endTransaction, initProducer } from "../../engine/transactions/coordinator.ts";
import { commitOffsets } from "../../engine/transactions/offsets.ts";
import { type TransactRequest, transact } from "../../engine/transactions/one-request.ts";
import { checkTransactions } from "../../engine/transactions/upkeep.ts";
import { asTransactional, splitBatches } from "../../shared/kafka/batch-header.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Outcome } from "../../shared/protocol/claims.ts";
import type { PartitionId } from "../../shared/protocol/head.ts";
import type { ProducerIdentity } from "../../shared/protocol/transaction.ts";
import { readCursor } from "../../shared/store/table/cursors.ts";
import { listEvents } from "../../shared/store/table/history.ts";
import { Deadline } from "../../shared/waiting.ts";
import type { Call } from "../simulator/kernel/call.ts";
import { minute, type Step } from "./steps.ts";
import type { Stage } from "./story.ts";

export const group = { name: "g", id: "g1" };

export const callOf = (ctx: Context, signal?: AbortSignal) => ({
  ctx,
  signal,
  deadline: new Deadline(ctx.clock, 20_000),
});

/** Pause points. */
export const itemRead = (call: Call) => call.sk === "transaction" && !call.writes;
export const itemWrite = (call: Call) => call.sk === "transaction" && call.writes;
export const cursorRead = (call: Call) => call.key.startsWith("cursors#") && !call.writes;
export const cursorWrite = (call: Call) => call.key.startsWith("cursors#") && call.writes;
export const commitPoint = (call: Call) => itemWrite(call) && JSON.stringify(call.item).includes('"ending"');

/** The call that follows these, in this order, whatever it is. */
export function after(...points: ((call: Call) => boolean)[]) {
  return (call: Call) => {
    if (points.length === 0) return true;
    if (points[0]?.(call)) points.shift();
    return false;
  };
}

function payloadOf(ctx: Context, { topic }: Stage, value: string, key = value) {
  const record = { key: Buffer.from(key), value: Buffer.from(value), headers: [] };
  return payloadOfRecords(topic.config, [record], ctx.clock.now());
}

/** A Kafka producer with a transactional id. Its members are steps, and running one again is a retry. */
export class Producer {
  readonly identity: ProducerIdentity;
  readonly #sequences = new Map<PartitionId | undefined, number>();

  private constructor(identity: ProducerIdentity) {
    this.identity = identity;
  }

  static async init(log: Stage, name = "p"): Promise<Producer> {
    return new Producer(await log.run((ctx) => initProducer(callOf(ctx), { name, timeoutMs: minute })));
  }

  /** Without `id`, the story's own partition. */
  add(id?: PartitionId): Step<unknown> {
    return (ctx, log) => addToTransaction(callOf(ctx), this.identity, { partitions: [id ?? log.id] });
  }

  /** Takes its next sequence now. */
  termsFor(id?: PartitionId) {
    const { name, producerId, epoch: producerEpoch } = this.identity;
    const firstSequence = this.#sequences.get(id) ?? 0;
    this.#sequences.set(id, firstSequence + 1);
    return { sequence: { producerId, producerEpoch, firstSequence }, transaction: { name } };
  }

  write(value: string, { key, id }: Readonly<{ key?: string; id?: PartitionId }> = {}): Step<unknown> {
    const terms = this.termsFor(id);
    return async (ctx, log) => {
      const plain = payloadOf(ctx, log, value, key);
      const [batch = assert.fail()] = splitBatches(plain.bytes);
      const { bytes } = asTransactional(batch, this.identity.producerId, this.identity.epoch);
      const request = { ...terms, id: id ?? log.id, payload: { ...plain, bytes }, timeoutMs: 20_000 };
      const outcome = await withGroupCommit(ctx, (appender) => appender.append({ ...request, acks: "all" }));
      if (outcome.kind === "failed") throw outcome.error;
    };
  }

  /** Adds the partition, and writes. */
  send(value: string, options: Readonly<{ key?: string; id?: PartitionId }> = {}): Step<unknown> {
    const write = this.write(value, options);
    return async (ctx, log) => {
      await this.add(options.id)(ctx, log);
      await write(ctx, log);
    };
  }

  readonly open: Step<unknown> = (ctx) => addToTransaction(callOf(ctx), this.identity, {});

  offset(offset: number): Step<unknown> {
    return (ctx, { id }) =>
      commitOffsets(callOf(ctx), this.identity, [{ group, id, position: { offset, leaderEpoch: 0 } }], async () => {});
  }

  end(outcome: Outcome, signal?: AbortSignal): Step<unknown> {
    return (ctx) => endTransaction(callOf(ctx, signal), this.identity, outcome);
  }

  readonly commit = this.end("commit");
  readonly abort = this.end("abort");
}

/** A whole transaction in one request. `key` is its idempotency key, and `move` takes the group from one offset to another. */
export function whole(key: string, value: string, move?: readonly [from: number, to: number]) {
  return (ctx: Context, log: Stage) => {
    const offsets = move ? [{ group, id: log.id, from: move[0], position: { offset: move[1], leaderEpoch: 0 } }] : [];
    return wholeWith(value, offsets, key)(ctx, log);
  };
}

export function wholeWith(value: string, offsets: TransactRequest["offsets"], key = value) {
  return (ctx: Context, log: Stage) => {
    const batches = [{ id: log.id, payload: payloadOf(ctx, log, value) }];
    return transact(ctx, { name: key, digest: value, batches, offsets, timeoutMs: 20_000 });
  };
}

/** The group's committed offset, and those that are pending. */
export async function offsets(ctx: Context, { id }: Stage) {
  const { committed, pending = [] } = await readCursor(ctx, group, id);
  return { committed: committed?.offset, pending: pending.map(({ position }) => position.offset) };
}

export const check: Step<unknown> = (ctx, { id }) => checkTransactions(ctx, id, new Deadline(ctx.clock, minute));
export const visit: Step<unknown> = (ctx, { id }) => runTask(ctx, { kind: "visit", partition: id });
export const sweep: Step<unknown> = (ctx) => runTask(ctx, { kind: "sweep" });

/** What the partition's events say about transactions, newest first. */
export async function reports(ctx: Context, { id }: Stage): Promise<string[]> {
  const { events } = await listEvents(ctx, id, { limit: 100 });
  return events.filter(({ type }) => type === "transaction").map(({ reason }) => reason);
}
