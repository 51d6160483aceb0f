import type { Context } from "../../shared/ports/context.ts";
import type { Head } from "../../shared/protocol/head.ts";
import { claimCheck } from "../../shared/store/table/schedule.ts";
import { attempt } from "../../shared/store-error.ts";
import type { Deadline } from "../../shared/waiting.ts";

/** Several times S3's p99, even after a second copy has been sent. */
const suspectAfterMs = 1_000;

/**
 * Waits for `work`, which waits for a store that may hang. A request can end before the lag time has passed, and its
 * function stops with it. So once the wait is unusually long, the controller is asked to watch the leader as well.
 */
export function withLeaderCheck<T>(ctx: Context, head: Head, deadline: Deadline, work: Promise<T>): Promise<T> {
  const waitMs = patienceMs(head, deadline);
  return work.finally(ctx.clock.after(waitMs, () => void requestLeaderCheck(ctx, head, waitMs)));
}

/** The same for a wait on followers, whom that check tests too. The time waited does not count against the leader. */
export function withFollowerCheck<T>(ctx: Context, head: Head, deadline: Deadline, work: Promise<T>): Promise<T> {
  return work.finally(ctx.clock.after(patienceMs(head, deadline), () => void requestLeaderCheck(ctx, head, 0)));
}

const patienceMs = ({ settings }: Head, deadline: Deadline) =>
  Math.ceil(Math.min(suspectAfterMs, settings.lagMsMax / 2, deadline.remainingMs / 2));

export async function requestLeaderCheck(ctx: Context, head: Head, waitedMs: number): Promise<void> {
  if ((await attempt(claimCheck(ctx, "leader", head))) !== true) return;
  await attempt(ctx.tasks.start({ kind: "checkLeader", partition: head.id, epoch: head.leaderEpoch, waitedMs }));
}
