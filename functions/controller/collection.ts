import { LogError } from "../../shared/errors.ts";
import { shortHash } from "../../shared/hash.ts";
import type { Context } from "../../shared/ports/context.ts";
import { StoreError } from "../../shared/ports/store-error.ts";
import { whyBehind } from "../../shared/protocol/fence.ts";
import { type BrokerId, type Head, isComplete, replicaOn } from "../../shared/protocol/head.ts";
import { endOf } from "../../shared/protocol/lineage.ts";
import { timeOfObject } from "../../shared/protocol/object-id.ts";
import { forget, oldestEpochIsSpent, raiseFloor } from "../../shared/protocol/transitions.ts";
import type { CollectionPlan } from "../../shared/store/agenda.ts";
import { objectsOf } from "../../shared/store/brokers.ts";
import { collectEpochs, recordEpoch } from "../../shared/store/epochs.ts";
import { readFence, readMark } from "../../shared/store/fence.ts";
import { transition } from "../../shared/store/heads.ts";
import { readCatalog } from "../../shared/store/manifests.ts";
import { parseReplicaKey, partitionFolder } from "../../shared/store/object-keys.ts";
import { collectPages, readEntries, StaleHead } from "../../shared/store/pages.ts";
import { Unreadable } from "../../shared/store/replica-objects.ts";
import type { Deadline } from "../../shared/waiting.ts";
import { spill } from "../leader/spill.ts";

/** An upload that never entered the log leaves no trace in the head, so even an idle partition is looked through. */
const idleIntervals = 96;
const entriesPerRead = 4_096;
const epochsPerVisitMax = 64;

/** One head's verdict on one broker's objects. */
type Survey = Readonly<{ head: Head; named: ReadonlySet<string> }>;

type Swept = Readonly<{ head: Head; leftSome: boolean; cursor?: string }>;

/** Collects if that is due, and plans the next time. */
export async function collectIfDue(
  ctx: Context,
  start: Head,
  plan: CollectionPlan,
  deadline: Deadline,
): Promise<CollectionPlan> {
  const { collectAfterMs } = ctx.tuning;
  const now = ctx.clock.now();
  const named = namedDigest(start);
  if (plan.dueAt > now)
    return named === plan.named ? plan : { ...plan, named, dueAt: Math.min(plan.dueAt, now + collectAfterMs) };

  let head = await forgetEpochs(ctx, start);
  // A run that was resumed has not seen what the runs before it left.
  let leftSome = plan.resume !== null;
  for (const broker of [...ctx.brokers.keys()].sort((a, b) => a - b).filter((id) => id >= (plan.resume?.broker ?? 0))) {
    const from = broker === plan.resume?.broker ? (plan.resume.cursor ?? undefined) : undefined;
    const swept: Swept = await collectObjects(ctx, head, broker, from, deadline).catch((error: unknown) => {
      if (error instanceof StoreError || error instanceof StaleHead || error instanceof Unreadable)
        return { head, leftSome: true };
      throw error;
    });
    if (swept.cursor !== undefined) return { named, dueAt: now, resume: { broker, cursor: swept.cursor } };
    head = swept.head;
    leftSome ||= swept.leftSome;
  }
  const itemsAreDone = (await collectPages(ctx, head, deadline)) && (await collectEpochs(ctx, head, deadline));
  const intervals = leftSome || !itemsAreDone ? 1 : idleIntervals;
  return { named, dueAt: ctx.clock.now() + collectAfterMs * intervals, resume: null };
}

function namedDigest({ leaderEpoch, logStart, replicas }: Head): string {
  return shortHash(
    8,
    JSON.stringify([leaderEpoch, logStart, replicas.map(({ broker, manifest }) => [broker, manifest])]),
  );
}

async function collectObjects(
  ctx: Context,
  start: Head,
  broker: BrokerId,
  from: string | undefined,
  deadline: Deadline,
): Promise<Swept> {
  const objects = objectsOf(ctx, broker);
  const heldUntil = await holdOn(ctx, broker);
  const abandonedBefore = ctx.clock.now() - ctx.tuning.collectAfterMs;
  let survey = await surveyOf(ctx, start, broker);
  let leftSome = false;
  let cursor = from;
  do {
    const page = await objects.list(partitionFolder(start.id), cursor);
    const unnamed = () => page.keys.flatMap((key) => judge(survey, broker, key, heldUntil) ?? []);
    // The floor is raised only when that frees something, so an idle partition's head is left alone.
    if (unnamed().some(({ floorNeeded }) => floorNeeded > survey.head.gcFloor && floorNeeded <= abandonedBefore)) {
      survey = await surveyOf(ctx, (await transition(ctx, survey.head, raiseFloor(abandonedBefore))).head, broker);
    }
    const candidates = unnamed();
    const garbage = candidates.filter(({ floorNeeded }) => floorNeeded <= survey.head.gcFloor).map(({ key }) => key);
    if (garbage.length > 0) await objects.delete(garbage);
    leftSome ||= garbage.length < candidates.length;
    cursor = page.cursor;
  } while (cursor !== undefined && !deadline.passed);
  return { head: survey.head, leftSome, cursor };
}

/** The time up to which objects must be kept whatever the head says. Throws if the table cannot be trusted at all. */
async function holdOn(ctx: Context, broker: BrokerId): Promise<number> {
  const mark = await readMark(ctx, broker);
  const fence = await readFence(ctx);
  const why = fence?.frozen ?? (mark && whyBehind(fence, mark));
  if (why) throw new LogError("STORAGE_ERROR", `nothing is collected because ${why}`);
  return fence?.heldUntil ?? 0;
}

/** For an object that the head does not name: the floor from which it may be deleted. */
function judge({ head, named }: Survey, broker: BrokerId, key: string, heldUntil: number) {
  const parsed = parseReplicaKey(head.id, key);
  if (!parsed || timeOfObject(parsed.object) <= heldUntil) return undefined;
  const replica = replicaOn(head, broker);
  if (parsed.since === replica?.since) {
    return named.has(parsed.object) ? undefined : { key, floorNeeded: timeOfObject(parsed.object) };
  }
  // A later folder belongs to a copy that this head knows nothing of. An earlier one is kept until it is not needed.
  const isObsolete = parsed.since <= head.leaderEpoch && (!replica || isComplete(head, replica));
  return { key, floorNeeded: isObsolete ? 0 : Number.POSITIVE_INFINITY };
}

async function surveyOf(ctx: Context, head: Head, broker: BrokerId): Promise<Survey> {
  const replica = replicaOn(head, broker);
  if (!replica) return { head, named: new Set() };
  const { chunks, segments } = await readCatalog({ ctx, head, replica });
  const named = new Set([...chunks, ...segments].map(({ id }) => id));
  if (replica.manifest) named.add(replica.manifest);
  // To the log's end, not the replica's: a copy may be stored and not yet recorded.
  for (let next = replica.sealedEnd; next < head.logEnd; ) {
    for (const entry of await readEntries(ctx, head, next, head.logEnd, entriesPerRead)) {
      named.add(entry.objectId);
      next = endOf(entry);
    }
  }
  return { head, named };
}

/** Keeps the lineage, and so the head, short. */
async function forgetEpochs(ctx: Context, start: Head): Promise<Head> {
  const { idempotenceWindowMs } = ctx.tuning;
  let head = start;
  for (let steps = 0; steps < epochsPerVisitMax; steps++) {
    const [oldest, next] = head.epochs;
    if (!oldest || !next || !oldestEpochIsSpent(head, ctx.clock.now(), idempotenceWindowMs)) break;
    if (next.startOffset > head.tailStart) head = await spill(ctx, head);
    await recordEpoch(ctx, head.id, oldest);
    head = (await transition(ctx, head, forget(oldest.epoch, ctx.clock.now(), idempotenceWindowMs))).head;
  }
  return head;
}
