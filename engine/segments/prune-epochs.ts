import type { Context } from "../../shared/ports/context.ts";
import type { Head } from "../../shared/protocol/head.ts";
import { forget, oldestEpochIsSpent } from "../../shared/protocol/transitions.ts";
import { recordEpoch } from "../../shared/store/table/epochs.ts";
import { transition } from "../../shared/store/table/heads.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { spill } from "../leader/spill.ts";

const epochsPerVisitMax = 64;

/** Keeps the lineage, and so the head, short. */
export async function forgetEpochs(ctx: Context, start: Head, deadline: Deadline): Promise<Head> {
  const { idempotenceWindowMs } = ctx.tuning;
  let head = start;
  for (let steps = 0; steps < epochsPerVisitMax && (steps === 0 || !deadline.passed); steps++) {
    const [oldest, next] = head.epochs;
    if (!oldest || !next || !oldestEpochIsSpent(head, ctx.clock.now(), idempotenceWindowMs)) break;
    if (next.startOffset > head.tailStart) head = await spill(ctx, head);
    await recordEpoch(ctx, head.id, oldest);
    head = (await transition(ctx, head, forget(oldest.epoch, ctx.clock.now(), idempotenceWindowMs))).head;
  }
  return head;
}
