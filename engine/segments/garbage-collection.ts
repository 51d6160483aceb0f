import { shortHash } from "../../shared/hash.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { BrokerId, Head } from "../../shared/protocol/head.ts";
import { oldestEpochIsSpent, pruneEpoch } from "../../shared/protocol/transitions.ts";
import { Unreadable } from "../../shared/store/objects/replica-objects.ts";
import { transition } from "../../shared/store/table/heads.ts";
import { collectEpochs, recordEpoch } from "../../shared/store/table/history.ts";
import { collectPages, StaleHead } from "../../shared/store/table/pages.ts";
import type { GcPlan } from "../../shared/store/table/schedule.ts";
import { attempt, StoreError } from "../../shared/store-error.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { spill } from "../leader/spill.ts";
import { reportIfLost } from "../replicas/read-replica.ts";
import { collectObjects, type Scope, type Swept } from "./collect-objects.ts";

/**
 * An upload that never entered the log leaves no trace in the head, so even an idle partition's objects are listed now
 * and then.
 */
const idleIntervals = 96;
/** A very long log is listed whole less often than that, so that the work a day stays the same. */
const segmentsPerInterval = 64;

/** Collects if that is due, and plans the next time. */
export async function collectIfDue(ctx: Context, start: Head, plan: GcPlan, deadline: Deadline): Promise<GcPlan> {
  const { collectAfterMs } = ctx.tuning;
  const now = ctx.clock.now();
  const named = namedDigest(start);
  if (plan.dueAt > now)
    return named === plan.named ? plan : { ...plan, named, dueAt: Math.min(plan.dueAt, now + collectAfterMs) };

  let head = await pruneEpochs(ctx, start, deadline);
  // A run that was resumed has not seen what the runs before it left.
  let leftSome = plan.resume !== null;
  let { isPartial = false, skippedChunks = 0 } = plan.resume ?? {};
  const { listAllAt = 0 } = plan;
  const resumeAt = (broker: BrokerId, cursor: string | null): GcPlan => {
    return { named, dueAt: now, listAllAt, resume: { broker, cursor, isPartial, skippedChunks } };
  };
  const brokers = [...ctx.brokers.keys()].sort((a, b) => a - b).filter((id) => id >= (plan.resume?.broker ?? 0));
  for (const broker of brokers) {
    // The first broker is always begun, so that a run with no time left still gets further.
    if (broker !== brokers[0] && deadline.passed) return resumeAt(broker, null);
    const from = broker === plan.resume?.broker ? (plan.resume.cursor ?? undefined) : undefined;
    const swept = await collectOn(ctx, head, { broker, listsAll: listAllAt <= now, from }, deadline);
    isPartial ||= swept.isPartial;
    skippedChunks = Math.max(skippedChunks, swept.skippedChunks);
    if (swept.cursor !== undefined) return resumeAt(broker, swept.cursor);
    head = swept.head;
    leftSome ||= swept.leftSome;
  }
  const itemsAreDone = (await collectPages(ctx, head, deadline)) && (await collectEpochs(ctx, head, deadline));
  const after = (intervals: number) => ctx.clock.now() + collectAfterMs * Math.ceil(intervals);
  const intervals = Math.max(idleIntervals, (skippedChunks * ctx.tuning.manifestChunkSegments) / segmentsPerInterval);
  const next = isPartial ? listAllAt : after(intervals);
  return {
    named,
    dueAt: leftSome || !itemsAreDone ? after(1) : Math.max(next, after(1)),
    listAllAt: next,
    resume: null,
  };
}

/** Nothing else reads every chunk of a long log, so a lost one is reported from here. */
async function collectOn(ctx: Context, head: Head, scope: Scope, deadline: Deadline): Promise<Swept> {
  try {
    return await collectObjects(ctx, head, scope, deadline);
  } catch (error) {
    if (error instanceof Unreadable) await attempt(reportIfLost(ctx, head, error));
    else if (!(error instanceof StoreError || error instanceof StaleHead)) throw error;
    return { head, leftSome: true, isPartial: true, skippedChunks: 0 };
  }
}

function namedDigest({ leaderEpoch, logStart, replicas }: Head): string {
  return shortHash(
    8,
    JSON.stringify([leaderEpoch, logStart, replicas.map(({ broker, manifest }) => [broker, manifest])]),
  );
}

const epochsPerRunMax = 64;

/** Keeps the epoch history, and so the head, short. */
export async function pruneEpochs(ctx: Context, start: Head, deadline: Deadline): Promise<Head> {
  const { idempotenceWindowMs } = ctx.tuning;
  let head = start;
  for (let steps = 0; steps < epochsPerRunMax && (steps === 0 || !deadline.passed); steps++) {
    const [oldest, next] = head.epochs;
    if (!oldest || !next || !oldestEpochIsSpent(head, ctx.clock.now(), idempotenceWindowMs)) break;
    if (next.startOffset > head.tailStart) head = await spill(ctx, head);
    await recordEpoch(ctx, head.id, oldest);
    head = (await transition(ctx, head, pruneEpoch(oldest.epoch, ctx.clock.now(), idempotenceWindowMs))).head;
  }
  return head;
}
