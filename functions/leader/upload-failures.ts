import type { Context } from "../../shared/ports/context.ts";
import { StoreError } from "../../shared/ports/store-error.ts";
import type { Head } from "../../shared/protocol/head.ts";
import { Liveness } from "../controller/liveness.ts";
import { electIfNeeded, shrink } from "../controller/membership.ts";
import type { Copies } from "./upload.ts";

const overdue = (head: Head) => `did not store a batch within ${head.settings.lagMsMax} ms`;

/** The head after an election. If the leader passes a test write after all, its failure is thrown, to be retried. */
export async function replaceFailedLeader(ctx: Context, head: Head, copies: Copies): Promise<Head> {
  const outcome = head.leader === null ? undefined : copies.get(head.leader);
  const failed = outcome?.kind === "storeFailed" ? outcome : undefined;
  if (outcome?.kind === "overdue" || (failed && failed.failure !== "throttled")) {
    const fault = failed ? undefined : `broker ${head.leader} ${overdue(head)}`;
    const elected = await electIfNeeded(ctx, head, new Liveness(ctx), fault);
    if (elected.leaderEpoch !== head.leaderEpoch) return elected;
  }
  throw new StoreError(failed?.failure ?? "unknown", `broker ${head.leader}: ${failed?.reason ?? "no answer in time"}`);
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
