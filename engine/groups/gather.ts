import { mapLimited } from "../../shared/concurrency.ts";
import { asLogError, type ErrorCode, LogError } from "../../shared/errors.ts";
import type { LogRecord } from "../../shared/kafka/record.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Cursor, Jump, Place } from "../../shared/protocol/groups/cursor.ts";
import type { ResetPolicy } from "../../shared/protocol/groups/group.ts";
import type { Head } from "../../shared/protocol/head.ts";
import { callsAtOnceMax } from "../../shared/store/table/cursors.ts";
import { readHead } from "../../shared/store/table/heads.ts";
import { type Deadline, timedOut } from "../../shared/waiting.ts";
import { responseWeightMax } from "../leader/record-size.ts";
import { labelOf, type TopicPartition } from "./commit.ts";
import { type Followed, follow, needsFetch, takeRecords } from "./follow.ts";

/** Where a response's records go. `add` declines a record that does not fit, but never the first. */
export type RecordSink = Readonly<{ count: number; add(record: LogRecord, source: TopicPartition): boolean }>;

/** One partition in a poll. Without an offset it is read from its start; without an epoch it is not checked for cuts. */
export type Source = Readonly<{ cursor: Cursor; from: Partial<Place> }>;

/** `place` is where to go on from. It is unknown only if neither the cursor nor the head could say. */
export type Outcome = Source & { place?: Place; jump?: Jump; problem?: Readonly<{ code: ErrorCode; detail: string }> };

export type Gathering = Readonly<{ sink: RecordSink; maxRecords: number; policy: ResetPolicy; deadline: Deadline }>;

type Ready = Readonly<{ outcome: Outcome; head: Head; from: Place }>;

/** Each fetch may hold a 4 MiB batch, and costs the same however few of its records are used. */
const fetchesAtOnceMax = 16;

/** Once a response has records, it does not wait longer than this for more. */
const fillingMsMax = 1_000;

/**
 * Reads from those partitions that have records. They take turns from a random start and share the room evenly, so a
 * busy one starves no other. One that cannot be read holds up no other either.
 */
export async function gather(ctx: Context, sources: readonly Source[], gathering: Gathering): Promise<Outcome[]> {
  const { sink, maxRecords, deadline } = gathering;
  const outcomes: Outcome[] = sources.map((source) => ({ ...source }));
  const looks = await mapLimited(outcomes, callsAtOnceMax, (outcome) => lookAt(ctx, outcome, maxRecords > 0));
  const ready = looks.filter((look) => look !== undefined);
  const waiting = [...ready.splice(Math.floor(ctx.random.fraction() * ready.length)), ...ready];
  const startedAt = ctx.clock.now();
  while (waiting.length > 0 && sink.count < maxRecords && !deadline.passed) {
    const wave = waiting.splice(0, Math.min(fetchesAtOnceMax, maxRecords - sink.count));
    const hasRoom = await readWave(ctx, wave, gathering);
    if (!hasRoom || (sink.count > 0 && ctx.clock.now() - startedAt > fillingMsMax)) break;
  }
  return outcomes;
}

async function lookAt(ctx: Context, outcome: Outcome, wantsRecords: boolean): Promise<Ready | undefined> {
  const { offset, leaderEpoch } = outcome.from;
  if (offset !== undefined && leaderEpoch !== undefined) outcome.place = { offset, leaderEpoch };
  if (outcome.place && !wantsRecords) return undefined;
  const head = await readHead(ctx, outcome.cursor.id).catch((error: unknown) => noteProblem(outcome, error));
  if (!head) return undefined;
  outcome.place = { offset: offset ?? head.visibleStart, leaderEpoch: leaderEpoch ?? head.leaderEpoch };
  return needsFetch(head, outcome.place) ? { outcome, head, from: outcome.place } : undefined;
}

function noteProblem(outcome: Outcome, error: unknown): undefined {
  const { code, message } = asLogError(error);
  outcome.problem = { code, detail: message };
  return undefined;
}

/** False once the response is full. */
async function readWave(ctx: Context, wave: readonly Ready[], gathering: Gathering): Promise<boolean> {
  const { sink } = gathering;
  const shares = sharesOf(wave, gathering.maxRecords - sink.count);
  const maxBytes = Math.floor(responseWeightMax / wave.length);
  const fetches = await Promise.all(
    wave.map((ready) => fetchShare(ctx, ready, gathering, { maxRecords: shares.get(ready) ?? 1, maxBytes })),
  );
  let hasRoom = true;
  for (const [at, ready] of wave.entries()) {
    const followed = fetches[at];
    if (!followed) continue;
    const { topic, partition } = ready.head.id;
    ready.outcome.jump = followed.jump;
    ready.outcome.place = takeRecords(followed.fetched, shares.get(ready) ?? 1, (record) => {
      hasRoom &&= sink.add(record, { topic, partition });
      return hasRoom;
    });
  }
  return hasRoom;
}

/** Even shares, where what a short backlog leaves over goes to the longer ones. */
function sharesOf(wave: readonly Ready[], room: number): Map<Ready, number> {
  const mayJumpBack = ({ head, from }: Ready) => from.offset > head.hw || from.leaderEpoch < head.leaderEpoch;
  const backlogOf = (ready: Ready) => (mayJumpBack(ready) ? room : ready.head.hw - ready.from.offset);
  const shares = new Map<Ready, number>();
  let left = room;
  for (const ready of wave.toSorted((a, b) => backlogOf(a) - backlogOf(b))) {
    const share = Math.max(1, Math.min(backlogOf(ready), Math.floor(left / (wave.length - shares.size))));
    shares.set(ready, share);
    left -= share;
  }
  return shares;
}

async function fetchShare(
  ctx: Context,
  { outcome, head, from }: Ready,
  { policy, deadline }: Gathering,
  bounds: Readonly<{ maxRecords: number; maxBytes: number }>,
): Promise<Followed | undefined> {
  try {
    const followed = await deadline.race(follow(ctx, { head, from, policy, ...bounds }));
    if (followed === timedOut) throw new LogError("REQUEST_TIMED_OUT", "No replica answered in time");
    return followed;
  } catch (error) {
    if (!(error instanceof LogError && error.code === "OFFSET_OUT_OF_RANGE" && policy === "none")) {
      return noteProblem(outcome, error);
    }
    const facts = { ...error.facts, partition: head.id.partition };
    throw new LogError(error.code, `${labelOf(head.id)}: ${error.message}`, facts);
  }
}
