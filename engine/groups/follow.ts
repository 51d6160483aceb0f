import { LogError } from "../../shared/errors.ts";
import type { LogRecord } from "../../shared/kafka/record.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { OffsetReset, Position } from "../../shared/protocol/groups/cursor.ts";
import type { ResetPolicy } from "../../shared/protocol/groups/group.ts";
import type { Head } from "../../shared/protocol/head.ts";
import { type Isolation, readableEnd } from "../../shared/protocol/stability.ts";
import { type Fetched, fetchFromHead, recordsOf } from "../leader/fetch.ts";

export const startOf = (head: Head): Position => ({ offset: head.visibleStart, leaderEpoch: head.leaderEpoch });

/** False when the head alone shows that the position is valid and that nothing follows it. */
export const needsFetch = (head: Head, { offset, leaderEpoch }: Position, isolation?: Isolation): boolean =>
  offset < readableEnd(head, isolation) || offset > head.logEnd || leaderEpoch !== head.leaderEpoch;

export type Reading = Readonly<{
  head: Head;
  from: Position;
  policy: ResetPolicy;
  maxRecords: number;
  maxBytes: number;
  isolation?: Isolation;
}>;

/** `from` is where the fetch began: after `offsetReset`, if the position asked for is no longer in the log. */
export type Followed = Readonly<{ fetched: Fetched; from: Position; offsetReset?: OffsetReset }>;

/** A position can be truncated, and the truncation point then deleted by retention. That makes two resets at most. */
const resetsMax = 2;

/** Fetches from a group's position. If an unclean election or retention has removed it, it is reset first. */
export async function follow(
  ctx: Context,
  { head, from, policy, maxRecords, maxBytes, isolation }: Reading,
): Promise<Followed> {
  let position = from;
  let offsetReset: OffsetReset | undefined;
  for (let resets = 0; ; resets++) {
    try {
      const fetched = await fetchFromHead(ctx, head, { ...position, maxRecords, maxBytes, isolation });
      return { fetched, from: position, offsetReset };
    } catch (error) {
      const next = error instanceof LogError && resets < resetsMax ? resetAfter(error, position, policy) : undefined;
      if (!next) throw error;
      offsetReset = { ...next, from: from.offset };
      // This epoch was read before the refusal, so a truncation made since then is noticed too.
      position = { offset: next.offset, leaderEpoch: head.leaderEpoch };
    }
  }
}

function resetAfter(
  { code, facts }: LogError,
  position: Position,
  policy: ResetPolicy,
): Omit<OffsetReset, "from"> | undefined {
  const { divergedAt, logStartOffset, highWatermark } = facts;
  if (code === "LOG_TRUNCATED" && divergedAt !== undefined) return { reason: "truncation", offset: divergedAt };
  if (code !== "OFFSET_OUT_OF_RANGE" || policy === "none") return undefined;
  if (logStartOffset === undefined || highWatermark === undefined) return undefined;
  const reason = position.offset < logStartOffset ? "retention" : "out-of-range";
  return { reason, offset: policy === "latest" ? highWatermark : logStartOffset };
}

/** Hands records to `take` until it declines one or has `maxRecords`, and returns the position after the last it took. */
export function takeRecords(fetched: Fetched, maxRecords: number, take: (record: LogRecord) => boolean): Position {
  const { leaderEpoch } = fetched;
  let taken = 0;
  for (const record of recordsOf(fetched)) {
    if (taken === maxRecords || !take(record)) return { offset: record.offset, leaderEpoch };
    taken++;
  }
  return { offset: fetched.nextOffset, leaderEpoch };
}
