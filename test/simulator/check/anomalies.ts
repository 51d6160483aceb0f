// The anomaly classes of Jepsen's Kafka workload. They check what clients saw, and take from the stored state only
// what excuses a loss: cuts, compaction and the end of the idempotence window.
import { type History, mayBeDoubled, type Poll, type Send, type Value } from "./history.ts";
import type { TrueLog } from "./true-log.ts";
import { Violation } from "./violation.ts";

/** The offset of each value that a client was promised or shown, and that no election may have taken away since. */
type Sightings = Readonly<{ serialAt: Map<number, number>; offsetOf: Map<number, number> }>;

type Origin = Readonly<{ send: Send; value: Value }>;

export function checkHistory(history: History, log: TrueLog, compacted: boolean): void {
  const sends = history.sends.filter((send) => send.log === log);
  const polls = history.polls
    .filter((poll) => poll.log === log)
    .map((poll) => ({ ...poll, records: poll.records.filter(({ serial }) => !history.outputs?.has(serial)) }));
  const origins = new Map(
    sends.flatMap((send) => send.values.map((value) => [value.serial, { send, value }] as const)),
  );
  for (const poll of polls) checkPoll(poll, origins);

  const sightings = gatherSightings(sends, polls, origins);
  const mayBeCompacted = (offset: number, serial: number): boolean => {
    const { value } = origins.get(serial) as Origin;
    return compacted && (value.tombstone || log.isSuperseded(value.key, offset));
  };
  for (const poll of polls) checkNothingSkipped(poll, sightings, mayBeCompacted, compacted);
  checkSendOrder(sends, sightings);
  if (!log.deleted) checkAllSeen(polls, sightings);
}

function checkPoll({ log, startedAt, from, to, records }: Poll, origins: Map<number, Origin>): void {
  if (to < from) throw new Violation("nonmonotonic poll", `a fetch from ${from} went back to ${to}`);
  let next = from;
  for (const { serial, offset } of records) {
    if (offset < next || offset >= to) {
      throw new Violation("nonmonotonic poll", `a fetch of [${from}, ${to}) gave offset ${offset} after ${next - 1}`);
    }
    next = offset + 1;
    const origin = origins.get(serial);
    if (!origin) throw new Violation("aborted read", `value ${serial} at ${offset} was never sent to this partition`);
    const wasRefused = origin.send.attempts.every(({ outcome }) => outcome.kind === "refused");
    if (wasRefused && offset < log.lowestCutSince(startedAt, { uncleanOnly: true })) {
      throw new Violation("aborted read", `value ${serial} was refused, and then read at ${offset}`);
    }
  }
}

function gatherSightings(sends: readonly Send[], polls: readonly Poll[], origins: Map<number, Origin>): Sightings {
  const serialAt = new Map<number, number>();
  const offsetOf = new Map<number, number>();
  function sight(serial: number, offset: number): void {
    const other = serialAt.get(offset) ?? serial;
    if (other !== serial) throw new Violation("inconsistent offsets", `offset ${offset} held ${other} and ${serial}`);
    const elsewhere = offsetOf.get(serial) ?? offset;
    if (elsewhere !== offset && !mayBeDoubled((origins.get(serial) as Origin).send)) {
      throw new Violation("duplicate", `value ${serial} is at offsets ${elsewhere} and ${offset}`);
    }
    serialAt.set(offset, serial);
    offsetOf.set(serial, offset);
  }

  for (const { log, values, attempts } of sends) {
    for (const { acks, startedAt, outcome } of attempts) {
      if (outcome.kind !== "acknowledged") continue;
      if (outcome.offset >= log.lowestCutSince(startedAt, { uncleanOnly: acks === "all" })) continue;
      for (const [index, { serial }] of values.entries()) sight(serial, outcome.offset + index);
    }
  }
  for (const { log, startedAt, records } of polls) {
    const cut = log.lowestCutSince(startedAt, { uncleanOnly: true });
    for (const { serial, offset } of records) if (offset < cut) sight(serial, offset);
  }
  return { serialAt, offsetOf };
}

function checkNothingSkipped(
  poll: Poll,
  { serialAt }: Sightings,
  mayBeCompacted: (offset: number, serial: number) => boolean,
  compacted: boolean,
): void {
  const to = Math.min(poll.to, poll.log.lowestCutSince(poll.startedAt, { uncleanOnly: true }));
  let shown = 0;
  for (let offset = poll.from; offset < to; offset++) {
    const serial = serialAt.get(offset);
    if (poll.records[shown]?.offset === offset) shown++;
    else if (serial !== undefined && !mayBeCompacted(offset, serial)) {
      throw new Violation(poll.final ? "lost write" : "poll skip", `a fetch passed over value ${serial} at ${offset}`);
    } else if (!compacted && !poll.log.partAt(offset))
      throw new Violation("P5", `a fetch of [${poll.from}, ${poll.to}) has a hole at ${offset}`);
  }
}

/** A producer waits for each answer, so what was acknowledged before its next send began must lie before it. */
function checkSendOrder(sends: readonly Send[], { offsetOf }: Sightings): void {
  const latest = new Map<string, { offset: number; answeredAt: number }>();
  for (const { producer, log, values, attempts, mayRepeat } of sends) {
    const [first] = attempts;
    const offset = offsetOf.get((values[0] as Value).serial);
    if (!first || offset === undefined || mayRepeat?.()) continue;
    const lane = `${producer} ${first.acks === 0 ? "queued" : "direct"}`;
    const earlier = latest.get(lane);
    if (earlier && earlier.answeredAt <= first.startedAt && offset < earlier.offset) {
      throw new Violation("nonmonotonic send", `producer ${producer} wrote at ${earlier.offset}, then at ${offset}`);
    }
    const answered = attempts.find(({ outcome }) => outcome.kind === "acknowledged" || outcome.kind === "queued");
    // A request that was cut may come back later, through an attempt that was still running.
    const stayed = log.lowestCutSince(first.startedAt, { uncleanOnly: false }) > offset;
    if (answered && stayed && (first.acks !== 0 || attempts.length === 1)) {
      latest.set(lane, { offset, answeredAt: answered.endedAt });
    }
  }
}

function checkAllSeen(polls: readonly Poll[], { serialAt }: Sightings): void {
  const readTo = polls.reduce((end, poll) => (poll.final ? Math.max(end, poll.to) : end), 0);
  for (const [offset, serial] of serialAt) {
    if (offset >= readTo) throw new Violation("unseen", `value ${serial} at ${offset} is past the end, ${readTo}`);
  }
}
