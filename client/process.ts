import { described, invalidArgument } from "./checks.ts";
import { ConsumedRecord } from "./consumed-record.ts";
import { defaultMaxRecords, longPollMs } from "./consumer.ts";
import { hasCode } from "./errors.ts";
import { type GroupConsumerOptions, part } from "./group-consumer.ts";
import { endingPollMs, GroupEnds } from "./group-ends.ts";
import { Membership, type Polled } from "./membership.ts";
import type { RetryOptions } from "./retry.ts";
import { type OutputRecord, transact } from "./transact.ts";
import type { Transport } from "./transport.ts";

export type ProcessOptions = GroupConsumerOptions;

/** It may be given the same records again, but only one of its answers for them is ever committed. */
export type Processor = (
  records: readonly ConsumedRecord[],
) => readonly OutputRecord[] | Promise<readonly OutputRecord[]>;

/**
 * Polls, calls `processor`, and commits its records with the group's offsets. Every poll reads from the committed
 * offsets, so there is no position to correct after a transaction that failed.
 */
export async function processRecords(
  transport: Transport,
  options: ProcessOptions,
  processor: Processor,
): Promise<void> {
  const { signal, onRetry, retryMs, maxRecords = defaultMaxRecords, stopAtEnd } = options;
  const patient = { signal, onRetry, retryMs: retryMs ?? Number.POSITIVE_INFINITY };
  let left = options.limit ?? Number.POSITIVE_INFINITY;
  let member: Membership | undefined;
  try {
    const ends = stopAtEnd ? await GroupEnds.read(transport, options) : undefined;
    let waitMs = 0;
    while (left > 0 && !signal?.aborted) {
      if (!member || member.expired) {
        member = await Membership.join(transport, options, member ? patient : { ...patient, retryMs });
      }
      const polled = await member.read(Math.min(maxRecords, left), waitMs, patient);
      if (!polled) continue;
      waitMs = Math.min(member.heartbeatMs, ends ? endingPollMs : longPollMs);
      if (!(await processPolled({ transport, group: options.group, member, processor }, polled, patient))) continue;
      left -= polled.records.length;
      if (ends && (polled.paused || (await ends.areReached(polled.positions, polled.records.length === 0, patient))))
        break;
    }
  } catch (error) {
    if (!signal?.aborted) throw error;
  } finally {
    if (member) await part(member, true);
  }
}

type Processing = Readonly<{ transport: Transport; group: string; member: Membership; processor: Processor }>;

/** False if the group has moved on from this member, and the records will go to whoever has their partitions now. */
async function processPolled(
  { transport, group, member, processor }: Processing,
  polled: Polled,
  retry: RetryOptions,
): Promise<boolean> {
  if (polled.consumed.length === 0) return true;
  const stopHeartbeats = member.startHeartbeats();
  try {
    const input = polled.records.map((wire) => new ConsumedRecord(wire, wire));
    const records = input.length > 0 ? await processor(input) : [];
    // Taking a forgotten `return` for an empty list would skip the input for good.
    if (!Array.isArray(records)) {
      throw invalidArgument(
        `The processor must return a list of records, which may be empty, not ${described(records)}.`,
      );
    }
    const request = { records, group: { name: group, memberId: member.id, offsets: polled.consumed } };
    return await transact(transport, request, retry).then(
      () => true,
      (error: unknown) =>
        hasCode(error, "FENCED_MEMBER", "OFFSET_MISMATCH", "UNKNOWN_GROUP") ? false : Promise.reject(error),
    );
  } finally {
    stopHeartbeats();
  }
}
