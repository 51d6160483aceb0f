import { mapLimited } from "../../shared/concurrency.ts";
import { type BrokerId, type PartitionId, replicaOn } from "../../shared/protocol/head.ts";
import {
  type Cluster,
  type Holdout,
  type Review,
  reviseCluster,
  withStatus,
} from "../../shared/store/table/brokers.ts";
import { findHead } from "../../shared/store/table/heads.ts";
import { scheduleMaintenance } from "../../shared/store/table/schedule.ts";
import { firstPartition, partitionsFrom } from "../../shared/store/table/topics.ts";
import { Liveness } from "../isr/liveness.ts";
import { reconcile } from "../isr/reconcile.ts";
import { isolated } from "./isolated.ts";
import type { ControllerRun } from "./maintenance-run.ts";

const partitionsPerStep = 128;
const partitionsAtOnce = 16;
/** Draining takes two: one moves the leaders, and the next takes the broker out of every ISR. */
const reviewsPerSweepMax = 2;

/** After a broker has changed, reconciles every partition, idle ones too. It resumes where the last sweep stopped. */
export async function reconcileAll(run: ControllerRun): Promise<void> {
  const { deadline } = run;
  for (let reviews = 0; reviews < reviewsPerSweepMax; reviews++) {
    let review = await currentReview(run);
    if (!review) return;
    const fresh = withFreshLiveness(run);
    while (review) {
      review = await reviewStep(fresh, review);
      if (deadline.passed) return;
    }
  }
}

/** What was known of the brokers may be older than the change that a review is for. */
const withFreshLiveness = (run: ControllerRun): ControllerRun => ({ ...run, liveness: new Liveness(run.ctx) });

/** The one under way, or a new one if a broker has changed or a holdout has let go. */
async function currentReview(run: ControllerRun): Promise<Review | null> {
  const { ctx } = run;
  const begin = (cluster: Cluster) => beginReview(cluster, ctx.random.text(8));
  const { review, holdouts } = await reviseCluster(ctx, (cluster) =>
    cluster.reviewWanted ? begin(cluster) : undefined,
  );
  if (review) return review;
  const fresh = withFreshLiveness(run);
  const areHeld = await mapLimited(holdouts, partitionsAtOnce, (holdout) => isStillHeld(fresh, holdout));
  return areHeld.includes(false) ? (await reviseCluster(ctx, begin)).review : null;
}

async function isStillHeld(run: ControllerRun, { broker, id }: Holdout): Promise<boolean> {
  const reconciled = await reconcileInHaste(run, id);
  // A partition that cannot be reconciled would hold up the next review too, unless it has been deleted.
  return reconciled ? reconciled.head.leader === broker : (await findHead(run.ctx, id)) !== undefined;
}

function beginReview(cluster: Cluster, id: string): Cluster | undefined {
  if (cluster.review) return undefined;
  const draining = cluster.brokers.filter(({ state }) => state === "draining").map((broker) => broker.id);
  const review = { id, next: firstPartition, wiped: cluster.reviewWanted?.wiped ?? [], draining };
  return { ...cluster, reviewWanted: null, review, holdouts: [] };
}

/** Null once this review is over. */
async function reviewStep(run: ControllerRun, review: Review): Promise<Review | null> {
  const { ids, next } = await partitionsFrom(run.ctx, review.next, partitionsPerStep);
  const led = (await mapLimited(ids, partitionsAtOnce, (id) => reviewPartition(run, review, id))).flat();
  const cluster = await reviseCluster(run.ctx, (current) => {
    if (current.review?.id !== review.id) return undefined;
    const { draining } = current.review;
    const found = [...current.holdouts, ...led];
    const holdouts = draining.flatMap((broker) => found.find((holdout) => holdout.broker === broker) ?? []);
    return next
      ? { ...current, holdouts, review: { ...review, draining, next } }
      : endReview({ ...current, holdouts }, draining);
  });
  return cluster.review?.id === review.id ? cluster.review : null;
}

/** A broker that goes offline has another review follow, which takes it out of the ISRs. */
function endReview(cluster: Cluster, draining: readonly BrokerId[]): Cluster {
  return draining
    .filter((id) => !cluster.holdouts.some(({ broker }) => broker === id))
    .reduce<Cluster>((next, id) => withStatus(next, id, { state: "offline" }), { ...cluster, review: null });
}

const reconcileInHaste = (run: ControllerRun, id: PartitionId) =>
  isolated(run.ctx, "a review", id, reconcile({ ...run, hurried: true }, id));

/** Gives the draining brokers that may be leading the partition afterwards. */
async function reviewPartition(run: ControllerRun, review: Review, id: PartitionId): Promise<Holdout[]> {
  const { ctx } = run;
  const reconciled = await reconcileInHaste(run, id);
  const holdsRecords = (broker: BrokerId) =>
    !reconciled || (replicaOn(reconciled.head, broker)?.end ?? 0) > reconciled.head.logStart;
  const reports = review.wiped.filter(holdsRecords).map((broker) => ({ broker, offset: 0 }));
  if (!reconciled || reconciled.unfinished || reports.length > 0)
    await scheduleMaintenance(ctx, id, ctx.clock.now(), reports);
  const mayLead = (broker: BrokerId) => !reconciled || reconciled.head.leader === broker;
  return review.draining.filter(mayLead).map((broker) => ({ broker, id }));
}
