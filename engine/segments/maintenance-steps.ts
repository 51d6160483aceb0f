import { nextPass, purgeable } from "../../shared/protocol/cleaning.ts";
import { describeDeletion, retainedFrom } from "../../shared/protocol/retention.ts";
import { type Segment, segmentLimits } from "../../shared/protocol/segment.ts";
import { isCompacted, type TopicConfig } from "../../shared/protocol/topic.ts";
import { trim } from "../../shared/protocol/transitions.ts";
import { bytesIn, type Catalog, endsOf, readCatalog } from "../../shared/store/objects/manifests.ts";
import type { ReplicaView } from "../../shared/store/objects/replica-objects.ts";
import { transition } from "../../shared/store/table/heads.ts";
import { recordEvents } from "../../shared/store/table/history.ts";
import { commitSegments, isOutdated } from "../replicas/commit-segments.ts";
import { compareCatalogs } from "../replicas/compare-catalogs.ts";
import { clean, purgeTombstones } from "./compaction.ts";
import type { MaintenanceRun } from "./maintenance.ts";
import { mergeSegments, sealEntries } from "./sealing.ts";

export type Step = MaintenanceRun &
  Readonly<{ view: ReplicaView; catalog: Catalog; startedAt: number; sealTo: number }>;

/** The first of these that has something to do does one step of it. False when none has. */
export async function workOnLeader(step: Step): Promise<boolean> {
  const { ctx, view, catalog, eager, deadline, startedAt } = step;
  const { config } = step.topic;
  const { head } = view;
  const limits = segmentLimits(config, ctx.tuning.segmentBytesMax);
  if (view.replica.sealedEnd < Math.min(step.sealTo, head.hw))
    return commit(step, await sealEntries(view, step.sealTo, config));

  if (await applyRetention(view, catalog, config, !eager)) return true;

  const pass = isCompacted(config) ? nextPass(catalog.segments, config, startedAt) : undefined;
  if (pass && (eager || pass.dueAt <= startedAt)) {
    await clean(view, catalog, pass, ctx.clock.now() + config["delete.retention.ms"], deadline);
    return true;
  }
  const merged = await mergeSegments(view, endsOf(catalog).newest, limits);
  return (merged.length > 0 || isOutdated(view, catalog)) && commit(step, merged);
}

/** True even if it lost a race: either way the head has to be read again. */
async function commit({ view, catalog }: Step, segments: readonly Segment[]): Promise<true> {
  await commitSegments(view, catalog, segments);
  return true;
}

/** Members of the ISR whose segments are not yet the leader's. Other replicas copy them when they rejoin. */
export async function followersBehind({ view }: Step) {
  const followers = view.head.replicas.filter(
    ({ broker }) => broker !== view.head.leader && view.head.isr.includes(broker),
  );
  const areBehind = await Promise.all(
    followers.map(async (replica) => {
      const follower = { ...view, replica };
      const { catalog, lacking } = await compareCatalogs(follower, view);
      return lacking.length > 0 || isOutdated(follower, catalog);
    }),
  );
  return followers.filter((_, index) => areBehind[index]).map(({ broker }) => broker);
}

export async function purge(step: Step): Promise<boolean> {
  const { view, catalog, startedAt } = step;
  const { head } = view;
  // Measured from the run's start, so that a tombstone outlives the run that first cleaned it.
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
  return expired.length > 0 && commit(step, await purgeTombstones(view, expired, startedAt, step.deadline));
}

/** Moves the log's start past the segments that retention no longer keeps. False if there are none. */
export async function applyRetention(
  { ctx, head }: ReplicaView,
  catalog: Catalog,
  config: TopicConfig,
  grace: boolean,
): Promise<boolean> {
  const time = ctx.clock.now();
  const segments = endsOf(catalog).oldest;
  const keepFrom = retainedFrom(segments, config, time, grace, bytesIn(catalog));
  if (keepFrom === undefined) return false;
  const { head: after } = await transition(ctx, head, trim(head.leaderEpoch, keepFrom, keepFrom));
  // Check the head itself, because a write whose answer was lost is reported as not applied.
  if (after.logStart >= keepFrom) {
    const deleted = segments.filter((segment) => segment.endOffset <= keepFrom);
    const reason = describeDeletion(deleted, config, time);
    await recordEvents(ctx, after, [{ time, type: "retention", broker: null, leaderEpoch: after.leaderEpoch, reason }]);
  }
  return true;
}
