import { asLogError, LogError } from "../../shared/errors.ts";
import type { HandlerOutcome } from "../../shared/ports/push.ts";
import type { Consumer } from "../../shared/protocol/groups/consumer.ts";
import { type Cursor, isAt, movedTo, type Position, withOffsetReset } from "../../shared/protocol/groups/cursor.ts";
import { type Group, pushMemberId, targetOf } from "../../shared/protocol/groups/group.ts";
import { afterFailure, afterRefusal } from "../../shared/protocol/groups/retry.ts";
import type { Head, PartitionId } from "../../shared/protocol/head.ts";
import { readCursor } from "../../shared/store/table/cursors.ts";
import { findGroup } from "../../shared/store/table/groups.ts";
import { findHead, readHead } from "../../shared/store/table/heads.ts";
import { refuseIfFrozen } from "../../shared/store/table/restore-guard.ts";
import { attempt, StoreError } from "../../shared/store-error.ts";
import { Deadline, sleep, timedOut, within } from "../../shared/waiting.ts";
import { follow, needsFetch, type Reading, startOf, takeRecords } from "../groups/follow.ts";
import { sendDeadLetter } from "./dead-letter.ts";
import { KafkaEvent } from "./event.ts";
import { isDue, Lease } from "./lease.ts";
import { commitOutput, outputOf } from "./output.ts";
import type { PushContext } from "./ports.ts";

/** A run begins steps for this long. `pushRunOverheadMs` allows for that, and for its last fetch and dead letter. */
const runMsMax = 10_000;
const fetchMsMax = 20_000;

/** A longer pause is left to the sweep, because a sleeping function is paid for. */
const sleepMsMax = 7_000;

/** Sleeping runs may be what has used up the account's concurrency. */
const throttledSleepMsMax = 1_000;

/** In base64, about what one event holds. */
const fetchBytesMax = 4 * 1024 * 1024;

type Run = Readonly<{ ctx: PushContext; consumer: Consumer; group: Group; lease: Lease }>;

export const isPushed = (consumer: Consumer, group: Group, id: PartitionId): boolean =>
  !group.paused && consumer.topics.includes(id.topic) && targetOf(group, id) === pushMemberId;

/** Delivers one partition's backlog, unless another run is doing so. If time runs out, a new run does the rest. */
export async function deliver(ctx: PushContext, consumer: Consumer, id: PartitionId): Promise<void> {
  const deadline = new Deadline(ctx.clock, runMsMax);
  const first = await readGroupAndHead(ctx, consumer, id);
  if (!first) return;
  const { group } = first;
  const lease = new Lease(ctx, consumer, group, await readCursor(ctx, group, id));
  await lease.take(first.head);
  if (!lease.isHeld) return;

  const run = { ctx, consumer, group, lease };
  try {
    for (
      let seen: GroupAndHead | undefined = first;
      seen?.group.id === group.id;
      seen = await readGroupAndHead(ctx, consumer, id)
    ) {
      const next = await step(run, seen.head);
      if (next === "abandon") return;
      const pauseMs = (lease.cursor.failure?.retryAt ?? 0) - ctx.clock.now();
      if (next === "stop" || !lease.isHeld || pauseMs > (next === "throttled" ? throttledSleepMsMax : sleepMsMax))
        break;
      if (pauseMs > 0) await sleep(ctx.clock, pauseMs);
      if (deadline.passed) break;
    }
  } catch (error) {
    await attempt(lease.release());
    throw error;
  }
  await lease.release();

  // Records that arrived while this run held the lease started no other run, so check for them now.
  const last = await readGroupAndHead(ctx, consumer, id);
  if (last && isDue(consumer, lease.cursor, last.head, ctx.clock.now())) {
    await ctx.pushTasks.start({ kind: "deliver", group: consumer.group, partition: id });
  }
}

type GroupAndHead = Readonly<{ group: Group; head: Head }>;

async function readGroupAndHead(
  ctx: PushContext,
  consumer: Consumer,
  id: PartitionId,
): Promise<GroupAndHead | undefined> {
  const [group, head] = await Promise.all([findGroup(ctx, consumer.group), findHead(ctx, id)]);
  return group && head && isPushed(consumer, group, id) ? { group, head } : undefined;
}

/** One batch. After `abandon` the handler may still be running, so the lease is left to run out. */
async function step(run: Run, head: Head): Promise<"go on" | "throttled" | "stop" | "abandon"> {
  const { ctx, consumer, lease } = run;
  if (lease.cursor.pending && !(await lease.settle())) {
    await recordFailure(run, "A transaction is still committing the group's offset");
    return "go on";
  }
  // Settling reads the cursor again, and another run may have taken it.
  if (!lease.isHeld) return "stop";
  const position = lease.cursor.committed ?? startOf(head);
  if (!needsFetch(head, position, consumer.isolation)) return "stop";
  const batch = await readBatch(run, head, position).catch(asLogError);
  if (batch instanceof LogError) {
    await recordFailure(run, `The partition cannot be read: ${batch.message}`);
    return "go on";
  }
  if (!batch) return "go on";

  const { event, next } = batch;
  if (event.records.length > 0) {
    if (!(await lease.coversCall())) return "go on";
    const outcome = await attempt(call(ctx, consumer, event));
    if (outcome instanceof StoreError) {
      await recordFailure(run, outcome.message);
      if (outcome.failure === "unknown") return "abandon";
      return outcome.failure === "throttled" ? "throttled" : "go on";
    }
    const result = outcome.kind === "handled" ? await commitResult(run, outcome.result, next) : outcome;
    if (result.kind === "done") return "go on";
    if (result.kind === "failed" && !(await deadLetterIfPoison(run, event, result.error))) return "go on";
  }
  await lease.record((cursor) => movedTo(cursor, next));
  return "go on";
}

/** `handled` if the handler returned no records, and the offset is still to be committed. */
async function commitResult(
  run: Run,
  result: Uint8Array | undefined,
  next: Position,
): Promise<HandlerOutcome | Readonly<{ kind: "done" }>> {
  const { ctx, consumer, group, lease } = run;
  if (!consumer.outputTopics || !result) return { kind: "handled" };
  const { cursor } = lease;
  let failure: LogError | undefined;
  try {
    const output = await outputOf(ctx, consumer.outputTopics, result);
    if ("refusal" in output) return { kind: "failed", error: output.refusal };
    if (output.batches.length === 0) return { kind: "handled" };
    await commitOutput(ctx, { group, cursor, next }, output.batches);
  } catch (error) {
    failure = asLogError(error);
  }
  // Whatever the answer was, the cursor tells whether the transaction committed.
  await lease.settle();
  const isStuck = lease.isHeld && lease.cursor.committed?.offset === cursor.committed?.offset;
  if (failure && isStuck) await recordFailure(run, `The handler's records could not be committed: ${failure.message}`);
  return { kind: "done" };
}

/** Undefined when the position had to be reset. The reset is stored before any record is delivered. */
async function readBatch(
  { ctx, consumer, lease }: Run,
  head: Head,
  from: Position,
): Promise<Readonly<{ event: KafkaEvent; next: Position }> | undefined> {
  const maxRecords = Math.min(consumer.batchSize, lease.cursor.suspect?.batchSize ?? Infinity);
  const reading = {
    from,
    policy: "earliest",
    maxRecords,
    maxBytes: fetchBytesMax,
    isolation: consumer.isolation,
  } as const;
  const followed = await within(ctx.clock, fetchMsMax, followFromNewHead(ctx, head.id, reading));
  if (followed === timedOut) throw new LogError("REQUEST_TIMED_OUT", "no replica answered in time");
  const { fetched, offsetReset } = followed;
  if (offsetReset) {
    ctx.telemetry.log("warn", "A group's position jumped", { group: consumer.group, ...head.id, ...offsetReset });
    await lease.record((cursor) => withOffsetReset(cursor, offsetReset.reason, followed.from, ctx.clock.now()));
    return undefined;
  }
  const event = new KafkaEvent(ctx, head.id, consumer.headerBytes);
  const isAppendTime = (offset: number) => fetched.batches.find((batch) => offset < batch.endOffset)?.logAppendTime;
  const next = takeRecords(fetched, maxRecords, (record) => event.add(record, isAppendTime(record.offset) === true));
  if (isAt(lease.cursor, next)) throw new LogError("REPLICA_NOT_AVAILABLE", `no replica holds offset ${next.offset}`);
  return { event, next };
}

/** The run's head may be older than its cursor, and the cursor would then seem to be past the end of the log. */
async function followFromNewHead(ctx: PushContext, id: PartitionId, reading: Omit<Reading, "head">) {
  await refuseIfFrozen(ctx);
  return follow(ctx, { ...reading, head: await readHead(ctx, id) });
}

async function call(
  ctx: PushContext,
  { target, timeoutMs, outputTopics }: Consumer,
  event: KafkaEvent,
): Promise<HandlerOutcome> {
  if (event.isTooLarge) return { kind: "failed", error: `The record's event would pass ${ctx.eventBytesMax} bytes` };
  return ctx.handlers.invoke({ target, timeoutMs, event: event.toString(), wantsResult: outputTopics !== undefined });
}

/** Counts a refusal. True if that made one record poison, and it is now in the dead-letter topic. */
async function deadLetterIfPoison(run: Run, { records }: KafkaEvent, error: string): Promise<boolean> {
  const { ctx, consumer, group, lease } = run;
  const record = records.at(-1);
  if (!record) return false;
  const refusal = { count: records.length, end: record.offset + 1, error };
  if (!(await lease.record((cursor) => afterRefusal(cursor, refusal, ctx.clock.now())))) return false;
  const { cursor } = lease;
  const { failure } = cursor;
  const topic = consumer.deadLetterTopic;
  // The error is left out, since it may quote the record.
  ctx.telemetry.log("warn", "A handler refused a batch", { ...fieldsOf(run, cursor), records: records.length });
  if (topic === undefined || !failure || failure.refusals <= consumer.retryAttempts) return false;
  try {
    await sendDeadLetter(ctx, { topic, group, cursor, record, error: failure.error });
  } catch (thrown) {
    const cause = asLogError(thrown).message;
    await recordFailure(
      run,
      `The dead-letter topic ${topic} did not take the record (${cause}): ${failure.error}`,
      cause,
    );
    return false;
  }
  ctx.telemetry.log("warn", "A record was dead-lettered", { ...fieldsOf(run, cursor), offset: record.offset });
  return true;
}

async function recordFailure(run: Run, error: string, reason = error): Promise<void> {
  const { ctx, lease } = run;
  ctx.telemetry.log("warn", "Push delivery is held up", { ...fieldsOf(run, lease.cursor), reason });
  await lease.record((cursor) => afterFailure(cursor, error, ctx.clock.now()));
}

const fieldsOf = ({ group }: Run, { id, committed }: Cursor) => ({
  group: group.name,
  ...id,
  offset: committed?.offset,
});
