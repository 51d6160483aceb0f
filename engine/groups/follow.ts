import { LogError } from "../../shared/errors.ts";
import type { LogRecord } from "../../shared/kafka/record.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Jump, Place } from "../../shared/protocol/groups/cursor.ts";
import type { ResetPolicy } from "../../shared/protocol/groups/group.ts";
import type { Head } from "../../shared/protocol/head.ts";
import { type Fetched, fetchFromHead, recordsOf } from "../leader/fetch.ts";

export const startOf = (head: Head): Place => ({ offset: head.visibleStart, leaderEpoch: head.leaderEpoch });

/** False when the head alone shows that the place is valid and that nothing follows it. */
export const needsFetch = (head: Head, { offset, leaderEpoch }: Place): boolean =>
  offset < head.hw || offset > head.logEnd || leaderEpoch !== head.leaderEpoch;

export type Reading = Readonly<{ head: Head; from: Place; policy: ResetPolicy; maxRecords: number; maxBytes: number }>;

/** `from` is where the fetch began: after `jump`, if the place asked for is no longer in the log. */
export type Followed = Readonly<{ fetched: Fetched; from: Place; jump?: Jump }>;

/** A place can be cut, and the cut then passed by retention. A third jump means that the head given is too old. */
const jumpsMax = 2;

/** Fetches from a group's place, moving it first if it was cut by an unclean election or passed by retention. */
export async function follow(ctx: Context, { head, from, policy, maxRecords, maxBytes }: Reading): Promise<Followed> {
  let place = from;
  let jump: Jump | undefined;
  for (let jumps = 0; ; jumps++) {
    try {
      const fetched = await fetchFromHead(ctx, head, { ...place, maxRecords, maxBytes });
      return { fetched, from: place, jump };
    } catch (error) {
      const next = error instanceof LogError && jumps < jumpsMax ? jumpAfter(error, place, policy) : undefined;
      if (!next) throw error;
      jump = { ...next, from: from.offset };
      // The epoch from before the refusal, so that a cut made since then is noticed too.
      place = { offset: next.offset, leaderEpoch: head.leaderEpoch };
    }
  }
}

function jumpAfter({ code, facts }: LogError, place: Place, policy: ResetPolicy): Omit<Jump, "from"> | undefined {
  const { divergedAt, logStartOffset, highWatermark } = facts;
  if (code === "LOG_TRUNCATED" && divergedAt !== undefined) return { reason: "truncation", offset: divergedAt };
  if (code !== "OFFSET_OUT_OF_RANGE" || policy === "none") return undefined;
  if (logStartOffset === undefined || highWatermark === undefined) return undefined;
  const reason = place.offset < logStartOffset ? "retention" : "out-of-range";
  return { reason, offset: policy === "latest" ? highWatermark : logStartOffset };
}

/** Hands records to `take` until it declines one or has `maxRecords`, and returns the place after the last it took. */
export function takeRecords(fetched: Fetched, maxRecords: number, take: (record: LogRecord) => boolean): Place {
  const { leaderEpoch } = fetched;
  let taken = 0;
  for (const record of recordsOf(fetched)) {
    if (taken === maxRecords || !take(record)) return { offset: record.offset, leaderEpoch };
    taken++;
  }
  return { offset: fetched.nextOffset, leaderEpoch };
}
