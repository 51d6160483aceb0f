import { ConsumedRecord } from "./consumed-record.ts";
import { type Consumer, defaultMaxRecords, longPollMs, type ReadOptions } from "./consumer.ts";
import { CairnlogError } from "./errors.ts";
import { endingPollMs, GroupEnds } from "./group-ends.ts";
import { type JoinOptions, Membership, type Polled } from "./membership.ts";
import type { Transport } from "./transport.ts";

/** With `stopAtEnd`, it ends once the group as a whole has reached the ends, or is paused. */
export type GroupConsumerOptions = ReadOptions & JoinOptions;

/** For the last commit, and again for leaving. */
const partingMs = 10_000;

/**
 * A member of a group for as long as its loop runs. What the loop was given counts as processed once it asks for more.
 * `break` looks the same as a throw from here, so after either the record in hand is delivered again.
 */
export class GroupConsumer implements Consumer {
  readonly #transport: Transport;
  readonly #options: GroupConsumerOptions;
  #inHand: Readonly<{ member: Membership; records: readonly ConsumedRecord[] }> | undefined;
  #running = false;

  constructor(transport: Transport, options: GroupConsumerOptions) {
    this.#transport = transport;
    this.#options = options;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<ConsumedRecord, void> {
    for await (const records of this.#deliver(1)) yield* records;
  }

  batches(): AsyncGenerator<readonly ConsumedRecord[], void> {
    return this.#deliver(Number.POSITIVE_INFINITY);
  }

  /** Commits now, what is in hand included. Throws `FENCED_MEMBER` if its partition is no longer this member's. */
  async commit(): Promise<void> {
    if (!this.#inHand) throw new CairnlogError("INVALID_REQUEST", "Call commit() inside the consumer's loop.");
    const { member, records } = this.#inHand;
    for (const record of records) member.advance(record, record.offset + 1);
    await member.commit({ onRetry: this.#options.onRetry });
    if (records.every((record) => member.owns(record))) return;
    throw new CairnlogError("FENCED_MEMBER", "The member timed out or the group was reset, so the commit was refused.");
  }

  async *#deliver(portion: number): AsyncGenerator<readonly ConsumedRecord[], void> {
    if (this.#running) throw new CairnlogError("INVALID_REQUEST", "A consumer runs one loop at a time.");
    const { signal, onRetry, retryMs, maxRecords = defaultMaxRecords, stopAtEnd } = this.#options;
    const patient = { signal, onRetry, retryMs: retryMs ?? Number.POSITIVE_INFINITY };
    let left = this.#options.limit ?? Number.POSITIVE_INFINITY;
    let member: Membership | undefined;
    let failed = false;
    this.#running = true;
    try {
      const ends = stopAtEnd ? await GroupEnds.read(this.#transport, this.#options) : undefined;
      let waitMs = 0;
      while (left > 0 && !signal?.aborted) {
        if (!member || member.expired) {
          member = await Membership.join(this.#transport, this.#options, member ? patient : { ...patient, retryMs });
        }
        const polled = await member.poll(Math.min(maxRecords, left), waitMs, patient);
        if (!polled) continue;
        for await (const records of this.#handOut(member, polled, portion)) {
          left -= records.length;
          yield records;
        }
        if (ends && (polled.paused || (await ends.areReached(member.processed, polled.records.length === 0, patient))))
          break;
        waitMs = Math.min(member.heartbeatMs, ends ? endingPollMs : longPollMs);
      }
    } catch (error) {
      failed = !signal?.aborted;
      if (failed) throw error;
    } finally {
      this.#running = false;
      if (member) await part(member, failed);
    }
  }

  async *#handOut(member: Membership, polled: Polled, portion: number): AsyncGenerator<ConsumedRecord[], void> {
    const stopHeartbeats = member.startHeartbeats();
    try {
      for (let at = 0; at < polled.records.length; at += portion) {
        // Handlers that never await starve the timer.
        if (member.heartbeatDue) await member.heartbeat();
        if (this.#options.signal?.aborted) return;
        const owned = polled.records.slice(at, at + portion).filter((wire) => member.owns(wire));
        const records = owned.map((wire) => new ConsumedRecord(wire, wire));
        this.#inHand = { member, records };
        if (records.length > 0) yield records;
        for (const record of records) member.advance(record, record.offset + 1);
      }
      for (const position of polled.positions) {
        if (member.owns(position)) member.advance(position, position.offset);
      }
    } finally {
      stopHeartbeats();
      this.#inHand = undefined;
    }
  }
}

/** A last commit that fails is thrown, unless it would hide the error that ended the loop. */
export async function part(member: Membership, quietly: boolean): Promise<void> {
  const briefly = () => ({ retryMs: quietly ? 0 : partingMs / 2, signal: AbortSignal.timeout(partingMs) });
  try {
    await member.commit(briefly());
  } catch (error) {
    if (!quietly) throw error;
  } finally {
    await member.leave({ ...briefly(), retryMs: 0 });
  }
}
