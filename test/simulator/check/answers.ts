// Each answer to a client, held against what the stored state really was.
import type { LogError } from "../../../shared/errors.ts";
import { type Attempt, appearancesOf, mayBeDoubled, type Send } from "./history.ts";
import type { TrueEntry, TrueLog } from "./true-log.ts";
import { Violation } from "./violation.ts";

/** Refusals that come after the look for the token, so that a retry of a stored request never meets them. */
const refusalsAfterLookup = ["OFFSET_MISMATCH", "NOT_ENOUGH_REPLICAS", "LEADER_NOT_AVAILABLE"];

const nameOf = (send: Send): string => `the request with value ${send.values[0]?.serial}`;

/** Called as the answer arrives. */
export function checkProduceAnswer(send: Send, { acks, startedAt, outcome }: Attempt): void {
  const appearances = appearancesOf(send);
  if (outcome.kind === "acknowledged") {
    // Kafka's answer names no epoch, and the head may have pruned that of a producer's batch.
    const isMeant = ({ epoch }: TrueEntry) => send.sequence !== undefined || epoch === outcome.epoch;
    const placed = appearances.findLast((it) => it.offset === outcome.offset && isMeant(it.placed))?.placed;
    const claim = `${nameOf(send)} was acknowledged at offset ${outcome.offset} in epoch ${outcome.epoch}`;
    if (!placed) throw new Violation("P1", `${claim}, where it never was`);
    if ((placed.cutAt ?? startedAt) < startedAt) throw new Violation("P1", `${claim}, after it had been cut`);
    if (acks === "all" && placed.committedAt === undefined) throw new Violation("P1", `${claim}, uncommitted`);
    if (outcome.offset !== (send.expectedOffset ?? outcome.offset)) {
      throw new Violation("expected offset", `${claim}, and not at ${send.expectedOffset}`);
    }
  } else if (outcome.kind === "refused" && refusalsAfterLookup.includes(outcome.error?.code ?? "")) {
    const stored = appearances.find(({ placed }) => placed.appendedAt < startedAt && placed.cutAt === undefined);
    if (stored && !send.sequence)
      throw new Violation("written: no", `${nameOf(send)} was refused while stored at ${stored.offset}`);
  }
}

/** Called once nothing more can land, and the queue is empty. */
export function checkFate(send: Send): void {
  const appearances = appearancesOf(send);
  const refusedAt = Math.max(...send.attempts.map(({ endedAt }) => endedAt));
  const outlived = appearances.some(({ placed: { cutAt } }) => cutAt === undefined || cutAt > refusedAt);
  if (outlived && send.attempts.every(({ outcome }) => outcome.kind === "refused")) {
    throw new Violation("written: no", `${nameOf(send)} was refused, and entered the log`);
  }
  const [first, second] = appearances.filter(({ placed }) => placed.cutAt === undefined);
  if (first && second && !mayBeDoubled(send)) {
    throw new Violation("duplicate", `${nameOf(send)} is at offsets ${first.offset} and ${second.offset}`);
  }
  if (appearances.length === 0 && !send.log.deleted && send.attempts.some(({ outcome }) => outcome.kind === "queued")) {
    throw new Violation("lost write", `${nameOf(send)} was queued, and never entered the log`);
  }
}

export type Position = Readonly<{ offset: number; leaderEpoch: number }>;

/** A reader that names its epoch is told if, and only if, the log has been cut below its position. */
export function checkTruncation(log: TrueLog, position: Position, startedAt: number, error?: LogError): void {
  const cuts = log.cuts.filter(({ epoch, offset }) => epoch > position.leaderEpoch && offset < position.offset);
  const reader = `a reader at ${position.offset} in epoch ${position.leaderEpoch}`;
  if (error?.code === "LOG_TRUNCATED") {
    const { divergedAt = Number.NaN } = error.facts;
    // Below the log's start a cut's own record may have been collected, and a later epoch's start stands in for it.
    const isCut = cuts.some(
      ({ offset }) => offset === divergedAt || (offset < divergedAt && divergedAt <= log.head.logStart),
    );
    const missed = cuts.find(({ at, offset }) => at < startedAt && offset < divergedAt && offset >= log.head.logStart);
    if (!isCut || missed) throw new Violation("truncation", `${reader} was wrongly sent back to ${divergedAt}`);
  } else if (!error) {
    const missed = cuts.find(({ at, offset }) => at < startedAt && offset >= log.head.logStart);
    if (missed) throw new Violation("truncation", `${reader} was not told of the cut at ${missed.offset}`);
  }
}
