import type { Context } from "../../shared/ports/context.ts";
import type { Head } from "../../shared/protocol/head.ts";
import { endOf, oldestEpochOfTail } from "../../shared/protocol/lineage.ts";
import { dropSpilled } from "../../shared/protocol/transitions.ts";
import { transition } from "../../shared/store/heads.ts";
import { putPage } from "../../shared/store/pages.ts";
import { putTokenRecord } from "../../shared/store/tokens.ts";

/** Moves the tail's oldest epoch into a page and token items, which are in place before the head lets go of it. */
export async function spill(ctx: Context, head: Head): Promise<Head> {
  const entries = oldestEpochOfTail(head);
  const last = entries.at(-1);
  if (!last) return head;
  await Promise.all([putPage(ctx, head.id, entries), ...entries.map((entry) => putTokenRecord(ctx, head.id, entry))]);
  return (await transition(ctx, head, dropSpilled(head.leaderEpoch, endOf(last)))).head;
}
