import type { Context } from "../../shared/ports/context.ts";
import { StoreError } from "../../shared/ports/store-error.ts";
import { cleanableAt, nextPass, purgeable } from "../../shared/protocol/cleaning.ts";
import { type Head, replicaOn } from "../../shared/protocol/head.ts";
import { expiryOf } from "../../shared/protocol/retention.ts";
import { type Segment, segmentLimits, sharedPrefixLength } from "../../shared/protocol/segment.ts";
import { hasRetention, isCompacted, partitionOf, type Topic, type TopicConfig } from "../../shared/protocol/topic.ts";
import { scheduleVisit } from "../../shared/store/agenda.ts";
import { commitSegments, isOutdated } from "../../shared/store/commit-segments.ts";
import { type Catalog, readCatalog } from "../../shared/store/manifests.ts";
import { readEntries, StaleHead } from "../../shared/store/pages.ts";
import { reportIfLost } from "../../shared/store/read-replica.ts";
import { type ReplicaView, Unreadable } from "../../shared/store/replica-objects.ts";
import { backOff, Deadline, never } from "../../shared/waiting.ts";
import { askToCatchUp } from "../follower/call.ts";
import { clean, purgeTombstones } from "./compaction.ts";
import { Liveness } from "./liveness.ts";
import { readCurrentHead } from "./membership.ts";
import { reconcile } from "./reconcile.ts";
import { applyRetention } from "./retention.ts";
import { mergeSegments, sealEntries } from "./sealing.ts";
import { verifyReplica } from "./verify.ts";

/** `dueAt` is when there will next be something to do; not finite if only new records can bring that about. */
export type Maintained = Readonly<{ done: boolean; dueAt: number }>;

export type MaintenanceRun = Readonly<{
  ctx: Context;
  topic: Topic;
  partition: number;
  deadline: Deadline;
  /** Do all that the config allows, not only what is worth its cost by now. */
  eager: boolean;
}>;

type Step = MaintenanceRun & Readonly<{ view: ReplicaView; catalog: Catalog; startedAt: number; sealTo: number }>;

const stepsMax = 10_000;
const setbacksMax = 6;

/** For an operator who asks: seals everything committed, and applies retention and compaction on the whole ISR. */
export async function maintainNow(ctx: Context, topic: Topic, partition: number, budgetMs: number) {
  const deadline = new Deadline(ctx.clock, budgetMs);
  const id = partitionOf(topic, partition);
  const work = async () => {
    await reconcile({ ctx, liveness: new Liveness(ctx), deadline: deadline.share(0.5), hurried: true }, id);
    const { done, dueAt } = await maintain({ ctx, topic, partition, deadline, eager: true });
    // What was replaced is garbage now, and the visit is what plans its collection.
    await scheduleVisit(ctx, id, Math.min(dueAt, ctx.clock.now() + ctx.tuning.collectAfterMs));
    return done;
  };
  return { done: (await deadline.race(work())) === true };
}

/** Works on the leader's segments, one committed step at a time, and then has the followers mirror them. */
export async function maintain(run: MaintenanceRun): Promise<Maintained> {
  const { ctx, deadline } = run;
  const id = partitionOf(run.topic, run.partition);
  const startedAt = ctx.clock.now();
  let sealTo: number | undefined;
  let setbacks = 0;
  for (let steps = 0; steps < stepsMax && setbacks < setbacksMax && !deadline.passed; steps++) {
    const head = await readCurrentHead(ctx, id);
    const replica = replicaOn(head, head.leader);
    // The next election has the partition visited.
    if (!replica) return { done: false, dueAt: never };
    try {
      const view = { ctx, head, replica };
      // Fixed at the start, or steady traffic would keep the other steps from ever having a turn.
      sealTo ??= run.eager || (await sealDueAt(run, view)) <= startedAt ? head.hw : 0;
      const step = { ...run, view, catalog: await readCatalog(view), startedAt, sealTo };
      if (await workOnLeader(step)) continue;
      const behind = await followersBehind(step);
      if (behind.length === 0) {
        if (await purge(step)) continue;
        return { done: true, dueAt: await nextDueAt(step) };
      }
      const replies = await Promise.all(behind.map((broker) => askToCatchUp(ctx, id, broker, "segments", deadline)));
      if (replies.some((reply) => reply.kind !== "caughtUp")) await backOff(ctx, ++setbacks);
    } catch (error) {
      await recoverFrom(run, head, error);
      await backOff(ctx, ++setbacks);
    }
  }
  return { done: false, dueAt: ctx.clock.now() };
}

/** The first of these that has something to do does one step of it. False when none has. */
async function workOnLeader(step: Step): Promise<boolean> {
  const { ctx, view, catalog, eager, deadline, startedAt } = step;
  const { config } = step.topic;
  const { head } = view;
  const limits = segmentLimits(config, ctx.tuning.segmentBytesMax);
  if (view.replica.sealedEnd < Math.min(step.sealTo, head.hw))
    return commit(step, await sealEntries(view, step.sealTo, config));

  if (await applyRetention(view, catalog.segments, config, !eager)) return true;

  const pass = isCompacted(config) ? nextPass(catalog.segments, config, startedAt) : undefined;
  if (pass && (eager || pass.dueAt <= startedAt)) {
    await clean(view, catalog, pass, ctx.clock.now() + config["delete.retention.ms"], deadline);
    return true;
  }
  const merged = await mergeSegments(view, catalog.segments, limits);
  return (merged.length > 0 || isOutdated(view, catalog)) && commit(step, merged);
}

/** True even if it lost a race: either way the head has to be read again. */
async function commit({ view, catalog }: Step, segments: readonly Segment[]): Promise<true> {
  await commitSegments(view, catalog, segments);
  return true;
}

/** Members of the ISR whose segments are not yet the leader's. The others are seen to when they rejoin. */
async function followersBehind({ view, catalog }: Step) {
  const followers = view.head.replicas.filter(
    ({ broker }) => broker !== view.head.leader && view.head.isr.includes(broker),
  );
  const areBehind = await Promise.all(
    followers.map(async (replica) => {
      const follower = { ...view, replica };
      const theirs = await readCatalog(follower);
      return (
        sharedPrefixLength(catalog.segments, theirs.segments) < catalog.segments.length || isOutdated(follower, theirs)
      );
    }),
  );
  return followers.filter((_, index) => areBehind[index]).map(({ broker }) => broker);
}

async function purge(step: Step): Promise<boolean> {
  const { view, catalog, startedAt } = step;
  const { head } = view;
  // Judged by the run's start, so that a tombstone outlives the run that first cleaned it.
  const hasExpired = catalog.segments.some(({ deleteHorizon }) => deleteHorizon !== null && deleteHorizon < startedAt);
  if (!hasExpired || !isCompacted(step.topic.config)) return false;
  const followers = head.replicas.filter((replica) => replica !== view.replica);
  // A replica outside the ISR may be out of reach, so it counts as having mirrored nothing.
  const mirrors = await Promise.all(
    followers.map(async (replica) =>
      head.isr.includes(replica.broker) ? (await readCatalog({ ...view, replica })).segments : [],
    ),
  );
  const expired = purgeable(catalog.segments, mirrors, startedAt);
  return expired.length > 0 && commit(step, await purgeTombstones(view, expired, startedAt));
}

async function recoverFrom({ ctx, deadline, eager }: MaintenanceRun, head: Head, error: unknown): Promise<void> {
  if (error instanceof StaleHead || error instanceof StoreError) return;
  if (!(error instanceof Unreadable)) throw error;
  // In the background the visit mends it next. An operator who is waiting should not have to ask twice.
  if ((await reportIfLost(ctx, head, error)) && eager)
    await verifyReplica(ctx, head.id, error, deadline, error.offset + 1);
}

/** How long a record may wait to be sealed. Retention and compaction reach only what has been. */
export function sealDelayMs(ctx: Context, config: TopicConfig): number {
  const retentionMs = hasRetention(config) && config["retention.ms"] >= 0 ? config["retention.ms"] : never;
  return Math.min(ctx.tuning.sealAfterMs, config["segment.ms"], retentionMs);
}

async function sealDueAt({ ctx, topic }: MaintenanceRun, { head, replica }: ReplicaView): Promise<number> {
  const enough = Math.ceil((ctx.tuning.spillAtEntries * ctx.tuning.sealEverySpills) / 2);
  const entries = await readEntries(ctx, head, replica.sealedEnd, head.hw, enough);
  if (entries.length >= enough) return 0;
  return (entries[0]?.time ?? never) + sealDelayMs(ctx, topic.config);
}

async function nextDueAt(step: Step): Promise<number> {
  const { ctx, catalog, startedAt } = step;
  const { config } = step.topic;
  const [oldest] = catalog.segments;
  const times = [await sealDueAt(step, step.view), oldest ? expiryOf(oldest, config, true) : never];
  if (isCompacted(config)) {
    const waits = catalog.segments.flatMap((segment) => [
      cleanableAt(segment, config),
      (segment.deleteHorizon ?? never) + 1,
    ]);
    const soonest = waits.reduce((least, time) => (time > startedAt ? Math.min(least, time) : least), never);
    times.push(soonest, nextPass(catalog.segments, config, ctx.clock.now())?.dueAt ?? never);
  }
  return Math.min(...times);
}
