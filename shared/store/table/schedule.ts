import type { Context } from "../../ports/context.ts";
import { any, atMost, below, itemIsNew, type Key } from "../../ports/table.ts";
import type { BrokerId, Head, PartitionId } from "../../protocol/head.ts";
import { attempt } from "../../store-error.ts";
import { formats } from "../format.ts";
import { queryFirst, sortable } from "./paging.ts";
import { reviseState, stateOf } from "./revised.ts";

export type ReplicaOffset = Readonly<{ broker: BrokerId; offset: number }>;

/** What a collection has met so far. `isPartial`: on some broker it has not listed all the objects. */
export type Coverage = Readonly<{ isPartial: boolean; skippedChunks: number }>;

export type GcPlan = Readonly<{
  dueAt: number;
  /** A digest of what the head named when this was planned. A head that names other things has left garbage. */
  named: string;
  /** Until then, a collection on a long log does not list its segments. */
  listAllAt?: number;
  resume: (Readonly<{ broker: BrokerId; cursor: string | null }> & Partial<Coverage>) | null;
}>;

/** How far the leader of `epoch` has been read, before the replicas that a move leaves behind are let go. */
export type MoveCheck = Readonly<{ epoch: number; offset: number }>;

/** When the controller should next maintain a partition, and how far its long jobs have got. Kept out of the head. */
export type Schedule = Readonly<{
  id: PartitionId;
  dueAt: number | null;
  scrubAt: number;
  /** Saves work by keeping a second maintenance run out. Nothing depends on it for safety. */
  lease: Readonly<{ holder: string; until: number }> | null;
  /** Damage that readers have met since the last maintenance run began. */
  reports: readonly ReplicaOffset[];
  /** Replicas that are being checked from end to end, and how far each has got. */
  verifying: readonly ReplicaOffset[];
  scrubNext: ReplicaOffset | null;
  /** Where the log ended at the last scrub, and how many scrubs before it found the same. Absent until the first. */
  unchanged?: Readonly<{ logEnd: number; scrubs: number }>;
  collection: GcPlan;
  moveCheck: MoveCheck | null;
}>;

/** Scrubs wait in a queue of their own, so that a backlog of them delays nothing that matters. */
export type ScheduleQueue = "due" | "routine";

/** How far a scrub may stray from its period, either way. */
const scrubSpread = 0.25;

export const scheduleKey = (id: PartitionId): Key => ({ pk: `agenda#${id.topicId}#${id.partition}`, sk: "agenda" });

export async function createSchedule(ctx: Context, id: PartitionId, dueAt: number | null): Promise<void> {
  const scrubAt = nextScrubAt(ctx, ctx.tuning.scrubSlowdownMax);
  const collection = { dueAt: scrubAt, named: "", resume: null };
  const schedule: Schedule = {
    id,
    dueAt,
    scrubAt,
    lease: null,
    reports: [],
    verifying: [],
    scrubNext: null,
    moveCheck: null,
    collection,
  };
  await write(ctx, id, (existing) => (existing ? undefined : schedule));
}

/** Spread out, so that partitions made together are not all scrubbed together. */
function nextScrubAt(ctx: Context, slowdown: number): number {
  const everyMs = ctx.tuning.scrubEveryMs * slowdown;
  return ctx.clock.now() + Math.ceil(everyMs * (1 - scrubSpread + 2 * scrubSpread * ctx.random.fraction()));
}

/** The wait doubles with each scrub that finds no new record. An empty partition has nothing to lose. */
export function planScrub(ctx: Context, { unchanged }: Schedule, head: Head): Pick<Schedule, "scrubAt" | "unchanged"> {
  const { scrubSlowdownMax } = ctx.tuning;
  const { logStart, logEnd } = head;
  const scrubs = unchanged?.logEnd === logEnd ? unchanged.scrubs + 1 : 0;
  const slowdown = logStart === logEnd ? scrubSlowdownMax : Math.min(scrubSlowdownMax, 2 ** scrubs);
  return { scrubAt: nextScrubAt(ctx, slowdown), unchanged: { logEnd, scrubs } };
}

/** Brings a scrub that was put off back to the usual pace. */
function scrubSoon(ctx: Context, schedule: Schedule): Schedule {
  const { scrubEveryMs, scrubSlowdownMax } = ctx.tuning;
  const isPutOff = scrubSlowdownMax > 1 && schedule.scrubAt > ctx.clock.now() + scrubEveryMs * (1 + scrubSpread);
  return isPutOff ? { ...schedule, scrubAt: nextScrubAt(ctx, 1) } : schedule;
}

/** Undefined once the partition has been deleted. */
export function reviseSchedule(ctx: Context, id: PartitionId, revise: (schedule: Schedule) => Schedule | undefined) {
  return write(ctx, id, (schedule) => schedule && revise(schedule));
}

export const isLeased = (schedule: Schedule, now: number): boolean =>
  schedule.lease !== null && schedule.lease.until > now;

export function dueBy(schedule: Schedule, time: number): Schedule {
  return schedule.dueAt !== null && schedule.dueAt <= time ? schedule : { ...schedule, dueAt: time };
}

/** Schedules maintenance for `time` or before. True if the schedule changed and no run holds the lease. */
export async function scheduleMaintenance(
  ctx: Context,
  id: PartitionId,
  time: number,
  reports: readonly ReplicaOffset[] = [],
) {
  let isNews = false;
  const schedule = await reviseSchedule(ctx, id, (current) => {
    // The lowest offset counts, or a record that is lost for good would hide all damage before it.
    const fresh = reports.filter(
      (report) => !current.reports.some(({ broker, offset }) => broker === report.broker && offset <= report.offset),
    );
    const kept = current.reports.filter(({ broker }) => !fresh.some((report) => report.broker === broker));
    const next = dueBy(fresh.length > 0 ? { ...current, reports: [...kept, ...fresh] } : current, time);
    isNews ||= next !== current;
    const woken = scrubSoon(ctx, next);
    return woken === current ? undefined : woken;
  });
  return isNews && schedule !== undefined && !isLeased(schedule, ctx.clock.now());
}

/** Starts a maintenance run without waiting for the sweep. */
export async function maintainSoon(
  ctx: Context,
  id: PartitionId,
  reports: readonly ReplicaOffset[] = [],
): Promise<void> {
  if (await scheduleMaintenance(ctx, id, ctx.clock.now(), reports))
    await attempt(ctx.tasks.start({ kind: "visit", partition: id }));
}

/** Those that have waited longest first. */
export async function partitionsDue(ctx: Context, queue: ScheduleQueue, limit: number): Promise<PartitionId[]> {
  const items = await queryFirst(ctx.table, { pk: queue, index: true, to: sortable(ctx.clock.now()), limit });
  return items.map((item) => stateOf<Schedule>("maintenance schedule", item).id);
}

function write(ctx: Context, id: PartitionId, revise: (schedule: Schedule | undefined) => Schedule | undefined) {
  const queued = (ipk: ScheduleQueue, time: number) => ({ ipk, isk: sortable(time) });
  return reviseState<Schedule>(ctx, "maintenance schedule", scheduleKey(id), revise, ({ lease, dueAt, scrubAt }) => {
    // A run that crashes leaves the partition due when its lease runs out.
    if (lease) return queued("due", lease.until);
    const scrubCanWait = dueAt !== null && dueAt <= Math.max(scrubAt, ctx.clock.now()) + ctx.tuning.scrubEveryMs / 2;
    return scrubCanWait ? queued("due", dueAt) : queued("routine", scrubAt);
  });
}

const keptSeconds = 60 * 60;

/** True for one caller in each lag time, so that a thousand stalled requests start one check and not a thousand. */
export async function claimCheck(
  ctx: Context,
  of: "leader" | "transactions",
  { id, leaderEpoch: epoch, settings }: Head,
): Promise<boolean> {
  const now = ctx.clock.now();
  const key = { pk: `${of}-check#${id.topicId}#${id.partition}`, sk: "check" };
  const item = { ...key, f: formats.check, epoch, until: now + settings.lagMsMax };
  const isFree = any(itemIsNew, atMost("until", now), below("epoch", epoch));
  return (await ctx.table.put({ ...item, ttl: Math.ceil(now / 1000) + keptSeconds }, isFree)).applied;
}
