import { LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import { inEpochHistory } from "../../shared/protocol/epoch-history.ts";
import { type Head, hasQuorum, type Position } from "../../shared/protocol/head.ts";
import { notEnoughReplicas } from "../../shared/protocol/produce.ts";
import { backOff } from "../../shared/retry.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { Liveness } from "../isr/liveness.ts";
import { catchUpOrShrink, electIfNeeded, readCurrentHead } from "../isr/membership.ts";
import { withFollowerCheck } from "./leader-check.ts";

/** Far more than fit in a request, as each one that fails is followed by a longer pause. */
const roundsMax = 200;

/**
 * Works until one head shows the entry at `position` both in the epoch history and below the high watermark. Finding it
 * in the log proves nothing by itself, since an election may yet truncate it.
 */
export async function awaitCommit(
  ctx: Context,
  seen: Head,
  position: Position,
  deadline: Deadline,
): Promise<"committed" | "truncated"> {
  let head = seen;
  for (let round = 0; round < roundsMax; round++) {
    if (!inEpochHistory(head, position)) return "truncated";
    if (head.hw > position.offset) return "committed";
    if (!hasQuorum(head)) throw notEnoughReplicas(head, true);
    if (deadline.passed) break;
    if (round > 0) await backOff(ctx, round);
    await helpFollowers(ctx, head, position, deadline);
    head = await readCurrentHead(ctx, head.id);
  }
  throw new LogError("REQUEST_TIMED_OUT", "the records were appended, but not replicated in time");
}

export async function helpFollowers(ctx: Context, head: Head, position: Position, deadline: Deadline): Promise<void> {
  const behind = head.replicas.filter(({ broker, end }) => head.isr.includes(broker) && end <= position.offset);
  const catchingUp = Promise.all(behind.map(({ broker }) => catchUpOrShrink(ctx, head, broker, deadline)));
  const replies = await withFollowerCheck(ctx, head, deadline, catchingUp);
  // An earlier entry may be on the leader alone, and the leader may be what has failed.
  const isStuck = replies.some((reply) => reply.kind === "unfinished") && !deadline.passed;
  if (isStuck) await electIfNeeded(ctx, head, new Liveness(ctx));
}
