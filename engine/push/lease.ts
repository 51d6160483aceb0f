import type { Context } from "../../shared/ports/context.ts";
import { handlerCallSlackMs } from "../../shared/ports/push.ts";
import type { Consumer } from "../../shared/protocol/groups/consumer.ts";
import { type Cursor, released } from "../../shared/protocol/groups/cursor.ts";
import type { Group } from "../../shared/protocol/groups/group.ts";
import { afterFailure } from "../../shared/protocol/groups/retry.ts";
import type { Head } from "../../shared/protocol/head.ts";
import { readableEnd } from "../../shared/protocol/stability.ts";
import { changeCursor, readCursor } from "../../shared/store/table/cursors.ts";
import { Deadline } from "../../shared/waiting.ts";
import { needsFetch, startOf } from "../groups/follow.ts";
import { settlePending } from "../transactions/offsets.ts";

/** Time to fetch a batch without having to renew the lease before calling the handler. */
const leaseSpareMs = 10_000;

const settleMsMax = 5_000;

const isLeased = (cursor: Cursor, now: number): boolean => (cursor.leaseUntil ?? 0) > now;

/** Whether a run that began now would have something to do. */
export function isDue({ isolation }: Consumer, cursor: Cursor, head: Head, now: number): boolean {
  if (isLeased(cursor, now) || (cursor.failure?.retryAt ?? 0) > now) return false;
  return cursor.committed
    ? needsFetch(head, cursor.committed, isolation)
    : readableEnd(head, isolation) > head.visibleStart;
}

/**
 * One run's sole right to deliver a partition. It outlasts the longest call of the handler, so a run that dies is not
 * replaced while its call may still be under way. Every write renews it.
 */
export class Lease {
  readonly #ctx: Context;
  readonly #consumer: Consumer;
  readonly #group: Group;
  readonly #owner: string;
  readonly #callMsMax: number;
  #cursor: Cursor;

  constructor(ctx: Context, consumer: Consumer, group: Group, cursor: Cursor) {
    this.#ctx = ctx;
    this.#consumer = consumer;
    this.#group = group;
    this.#owner = `push-${ctx.random.text(12)}`;
    this.#callMsMax = consumer.timeoutMs + handlerCallSlackMs;
    this.#cursor = cursor;
  }

  get cursor(): Cursor {
    return this.#cursor;
  }

  get isHeld(): boolean {
    return this.#cursor.owner === this.#owner;
  }

  async take(head: Head): Promise<void> {
    const { generation } = this.#group;
    await this.#change((cursor) => {
      if (cursor.generation > generation || !isDue(this.#consumer, cursor, head, this.#ctx.clock.now()))
        return undefined;
      // Commit the starting position, so that records which retention deletes before delivery are reported.
      const committed = cursor.committed ?? startOf(head);
      const taken = this.#renewed({ ...released(cursor, generation), owner: this.#owner, committed });
      if (cursor.leaseUntil === undefined || cursor.failure) return taken;
      // Runs that keep dying would otherwise never show as stuck.
      return afterFailure(
        taken,
        "The last run of the push function ended in the middle of its work",
        this.#ctx.clock.now(),
      );
    });
  }

  /** Stores the outcome of work on the cursor as last seen. False if a reset or another run has come in between. */
  async record(change: (cursor: Cursor) => Cursor): Promise<boolean> {
    const { version, resetCount } = this.#cursor;
    await this.#change((cursor) => (cursor.version === version ? this.#renewed(change(cursor)) : undefined));
    return this.isHeld && this.#cursor.resetCount === resetCount;
  }

  /** Whether the lease lasts through a call of the handler that begins now. */
  async coversCall(): Promise<boolean> {
    const remainingMs = (this.#cursor.leaseUntil ?? 0) - this.#ctx.clock.now();
    return remainingMs >= this.#callMsMax || this.record((cursor) => cursor);
  }

  /** Reads the cursor again after a transaction, and ends one that is overdue. False while an offset is still pending. */
  async settle(): Promise<boolean> {
    const deadline = new Deadline(this.#ctx.clock, settleMsMax);
    const cursor = await readCursor(this.#ctx, this.#group, this.#cursor.id);
    this.#cursor = await settlePending(this.#ctx, this.#group, cursor, deadline);
    return !this.#cursor.pending;
  }

  async release(): Promise<void> {
    await this.#change((cursor) => (cursor.owner === this.#owner ? released(cursor, cursor.generation) : undefined));
  }

  #renewed(cursor: Cursor): Cursor {
    return { ...cursor, leaseUntil: this.#ctx.clock.now() + this.#callMsMax + leaseSpareMs };
  }

  async #change(decide: (cursor: Cursor) => Cursor | undefined): Promise<void> {
    this.#cursor = await changeCursor(this.#ctx, this.#group, this.#cursor, decide);
  }
}
