import { mapLimited } from "../../shared/concurrency.ts";
import { type ErrorCode, LogError } from "../../shared/errors.ts";
import type { LogRecord } from "../../shared/kafka/record.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Cursor, OffsetReset, Position } from "../../shared/protocol/groups/cursor.ts";
import type { ResetPolicy } from "../../shared/protocol/groups/group.ts";
import type { Head } from "../../shared/protocol/head.ts";
import type { Isolation } from "../../shared/protocol/stability.ts";
import { refuseIfFrozen } from "../../shared/store/table/restore-guard.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { fillingMsMax, readHeads, readPartitions, resultOf } from "../leader/fetch-partitions.ts";
import { hurryIfHeldUp } from "../leader/isolation.ts";
import { labelOf, type TopicPartition } from "./commit.ts";
import { type Followed, follow, needsFetch, type Reading, takeRecords } from "./follow.ts";

/** Where a response's records go. `add` declines a record that does not fit, but never the first. */
export type RecordSink = Readonly<{ count: number; add(record: LogRecord, source: TopicPartition): boolean }>;

/** One partition in a poll. It is read from its start if it has no offset. A truncation shows only if it has an epoch. */
export type Source = Readonly<{ cursor: Cursor; from: Partial<Position> }>;

/** `position` is where the next poll reads from. It is missing if there was none and the head could not be read. */
export type Outcome = Source & {
  /** Where this poll began to read, if it read at all. */
  startOffset?: number;
  position?: Position;
  offsetReset?: OffsetReset;
  problem?: Readonly<{ code: ErrorCode; detail: string }>;
};

export type Gathering = Readonly<{
  sink: RecordSink;
  maxRecords: number;
  /** Shared among the partitions that are read together. */
  maxBytes: number;
  policy: ResetPolicy;
  isolation?: Isolation;
  deadline: Deadline;
}>;

type Ready = Readonly<{ outcome: Outcome; head: Head; from: Position }>;

/** Each fetch may hold a 4 MiB batch, and costs the same however few of its records are used. */
const fetchesAtOnceMax = 16;

/**
 * Reads from those partitions that have records. They take turns from a random start and share the room evenly, so a
 * busy one starves no other. One that cannot be read holds up no other either.
 */
export async function gather(ctx: Context, sources: readonly Source[], gathering: Gathering): Promise<Outcome[]> {
  const { sink, maxRecords, deadline } = gathering;
  const outcomes: Outcome[] = sources.map((source) => ({ ...source }));
  const ready = await findReady(ctx, outcomes, gathering);
  const waiting = [...ready.splice(Math.floor(ctx.random.fraction() * ready.length)), ...ready];
  const startedAt = ctx.clock.now();
  while (waiting.length > 0 && sink.count < maxRecords && !deadline.passed) {
    const wave = waiting.splice(0, Math.min(fetchesAtOnceMax, maxRecords - sink.count));
    const hasRoom = await readWave(ctx, wave, gathering);
    if (!hasRoom || (sink.count > 0 && ctx.clock.now() - startedAt > fillingMsMax)) break;
  }
  return outcomes;
}

/** Settles where each partition is read from, and gives those that have something to read. */
async function findReady(ctx: Context, outcomes: readonly Outcome[], gathering: Gathering): Promise<Ready[]> {
  for (const outcome of outcomes) {
    const { offset, leaderEpoch } = outcome.from;
    if (offset !== undefined && leaderEpoch !== undefined) outcome.position = { offset, leaderEpoch };
  }
  const needHeads = outcomes.filter(({ position }) => !position || gathering.maxRecords > 0);
  const ids = needHeads.map(({ cursor }) => cursor.id);
  const heads = await readHeads(ctx, ids, gathering.deadline);
  const found = needHeads.flatMap((outcome, at): Ready[] => {
    const head = heads[at];
    if (head instanceof LogError) outcome.problem = problemOf(head);
    if (!head || head instanceof LogError) return [];
    const { offset = head.visibleStart, leaderEpoch = head.leaderEpoch } = outcome.from;
    outcome.position = { offset, leaderEpoch };
    return [{ outcome, head, from: outcome.position }];
  });
  const isReady = ({ head, from }: Ready) => needsFetch(head, from, gathering.isolation);
  const idle = found.filter((each) => !isReady(each));
  await mapLimited(idle, fetchesAtOnceMax, ({ head, from }) => hurryIfHeldUp(ctx, head, from.offset));
  return found.filter(isReady);
}

const problemOf = ({ code, message }: LogError) => ({ code, detail: message });

/** False once the response is full. */
async function readWave(ctx: Context, wave: readonly Ready[], gathering: Gathering): Promise<boolean> {
  const { sink, policy, isolation, deadline } = gathering;
  const shares = sharesOf(wave, gathering.maxRecords - sink.count);
  const maxBytes = Math.floor(gathering.maxBytes / wave.length);
  const readings = wave.map((ready) => ({ ...ready, policy, isolation, maxBytes, maxRecords: shares.get(ready) ?? 1 }));
  const results = await followAll(ctx, readings, deadline);
  let hasRoom = true;
  for (const [at, { outcome, head, maxRecords }] of readings.entries()) {
    const { topic, partition } = head.id;
    const result = results[at];
    if (result instanceof LogError) {
      if (result.code === "OFFSET_OUT_OF_RANGE" && policy === "none") {
        throw new LogError(result.code, `${labelOf(head.id)}: ${result.message}`, { ...result.facts, partition });
      }
      outcome.problem = problemOf(result);
    } else if (result) {
      outcome.offsetReset = result.offsetReset;
      outcome.startOffset = result.from.offset;
      outcome.position = takeRecords(result.fetched, maxRecords, (record) => {
        hasRoom &&= sink.add(record, { topic, partition });
        return hasRoom;
      });
    }
  }
  return hasRoom;
}

/** Reads the partitions together. One whose position is no longer in the log is then reset and read again. */
async function followAll(ctx: Context, readings: readonly Reading[], deadline: Deadline) {
  const frozen = await resultOf(deadline, () => refuseIfFrozen(ctx));
  if (frozen) return readings.map(() => frozen);
  const reads = readings.map((reading) => ({ ...reading, ...reading.from }));
  const results = await readPartitions(ctx, reads, deadline);
  return Promise.all(
    readings.map(async (reading, at): Promise<Followed | LogError | undefined> => {
      const result = results[at];
      if (!(result instanceof LogError)) return result && { fetched: result, from: reading.from };
      const isOutsideLog = result.code === "LOG_TRUNCATED" || result.code === "OFFSET_OUT_OF_RANGE";
      return isOutsideLog ? resultOf(deadline, () => follow(ctx, reading)) : result;
    }),
  );
}

/** Even shares, where what a short backlog leaves over goes to the longer ones. */
function sharesOf(wave: readonly Ready[], room: number): Map<Ready, number> {
  const mayBeResetBack = ({ head, from }: Ready) => from.offset > head.hw || from.leaderEpoch < head.leaderEpoch;
  const backlogOf = (ready: Ready) => (mayBeResetBack(ready) ? room : ready.head.hw - ready.from.offset);
  const shares = new Map<Ready, number>();
  let left = room;
  for (const ready of wave.toSorted((a, b) => backlogOf(a) - backlogOf(b))) {
    const share = Math.max(1, Math.min(backlogOf(ready), Math.floor(left / (wave.length - shares.size))));
    shares.set(ready, share);
    left -= share;
  }
  return shares;
}
