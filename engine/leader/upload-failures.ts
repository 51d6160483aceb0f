import { partitionOffline } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Head } from "../../shared/protocol/head.ts";
import { StoreError } from "../../shared/store-error.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { Liveness } from "../isr/liveness.ts";
import { electIfNeeded, shrink } from "../isr/membership.ts";
import { requestLeaderCheck, withLeaderCheck } from "./leader-check.ts";
import type { Copies } from "./upload.ts";

const overdue = (head: Head) => `did not store a batch within ${head.settings.lagMsMax} ms`;

/** The head after an election. If the leader passes a test write after all, its failure is thrown, to be retried. */
export async function replaceFailedLeader(ctx: Context, head: Head, copies: Copies, deadline: Deadline): Promise<Head> {
  const outcome = head.leader === null ? undefined : copies.get(head.leader);
  const failed = outcome?.kind === "storeFailed" ? outcome : undefined;
  const reason = `broker ${head.leader}: ${failed?.reason ?? "no answer in time"}`;
  // This process may be what is cut off, so the controller decides, from a process of its own.
  if (failed?.failure === "unreachable") await requestLeaderCheck(ctx, head, 0);
  if (outcome?.kind === "overdue" || failed?.failure === "refused" || failed?.failure === "unknown") {
    const liveness = new Liveness(ctx);
    const fault = failed ? undefined : `broker ${head.leader} ${overdue(head)}`;
    if (fault && head.leader !== null) await liveness.requireAnotherStore(head.leader, fault);
    const elected = await withLeaderCheck(ctx, head, deadline, electIfNeeded(ctx, head, liveness, fault));
    if (elected.leaderEpoch !== head.leaderEpoch) return elected;
  }
  throw new StoreError(failed?.failure ?? "unknown", reason);
}

/** For a partition with no leader. */
export async function electOrRefuse(ctx: Context, head: Head): Promise<Head> {
  const elected = await electIfNeeded(ctx, head, new Liveness(ctx));
  if (elected.version !== head.version) return elected;
  throw partitionOffline();
}

/** A follower leaves at once if its store refused, or has had the whole lag time. Any other is caught up afterwards. */
export async function dropFailedFollowers(ctx: Context, start: Head, copies: Copies): Promise<Head> {
  let head = start;
  for (const [broker, outcome] of copies) {
    if (head.leaderEpoch !== start.leaderEpoch) break;
    if (outcome.kind === "overdue") head = await shrink(ctx, head, broker, `it ${overdue(head)}`);
    if (outcome.kind === "storeFailed" && outcome.failure === "refused") {
      head = await shrink(ctx, head, broker, `its store refused a copy: ${outcome.reason}`);
    }
  }
  return head;
}
