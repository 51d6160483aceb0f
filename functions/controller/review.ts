import { type BrokerId, type PartitionId, replicaOn } from "../../shared/protocol/head.ts";
import { scheduleVisit } from "../../shared/store/agenda.ts";
import { type Cluster, type Review, reviseCluster, withStatus } from "../../shared/store/brokers.ts";
import { firstPartition, partitionsFrom } from "../../shared/store/topics.ts";
import { mapLimited } from "../../shared/waiting.ts";
import { isolated } from "./isolated.ts";
import { Liveness } from "./liveness.ts";
import { reconcile } from "./reconcile.ts";
import type { VisitRun } from "./visit.ts";

const partitionsPerStep = 128;
const partitionsAtOnce = 16;
/** Draining takes two: one moves the leaders, and the next takes the broker out of every ISR. */
const reviewsPerSweepMax = 2;

/** After a broker has changed, reconciles every partition, idle ones too. It resumes where the last sweep stopped. */
export async function reviewPartitions(run: VisitRun): Promise<void> {
  const { ctx, deadline } = run;
  for (let reviews = 0; reviews < reviewsPerSweepMax; reviews++) {
    const cluster = await reviseCluster(ctx, (current) => beginReview(current, ctx.random.text(8)));
    let { review } = cluster;
    if (!review) return;
    // What was known of the brokers may be older than the change that this review is for.
    const fresh = { ...run, liveness: new Liveness(ctx) };
    while (review) {
      review = await reviewStep(fresh, review);
      if (deadline.passed) return;
    }
  }
}

function beginReview(cluster: Cluster, id: string): Cluster | undefined {
  if (cluster.review || !cluster.reviewWanted) return undefined;
  const drained = cluster.brokers.filter(({ state }) => state === "draining").map((broker) => broker.id);
  return {
    ...cluster,
    reviewWanted: null,
    review: { id, next: firstPartition, wiped: cluster.reviewWanted.wiped, drained },
  };
}

/** Null once this review is over. */
async function reviewStep(run: VisitRun, review: Review): Promise<Review | null> {
  const { ids, next } = await partitionsFrom(run.ctx, review.next, partitionsPerStep);
  const leaders = (await mapLimited(ids, partitionsAtOnce, (id) => reviewPartition(run, review, id))).flat();
  const cluster = await reviseCluster(run.ctx, (current) => {
    if (current.review?.id !== review.id) return undefined;
    const drained = current.review.drained.filter((broker) => !leaders.includes(broker));
    return next ? { ...current, review: { ...review, next, drained } } : endReview(current, drained);
  });
  return cluster.review?.id === review.id ? cluster.review : null;
}

function endReview(cluster: Cluster, drained: readonly BrokerId[]): Cluster {
  // Either way another review follows: to move the leaders that are left, or to take the broker out of the ISRs.
  return cluster.brokers
    .filter(({ state }) => state === "draining")
    .reduce<Cluster>((next, { id }) => withStatus(next, id, { state: drained.includes(id) ? "offline" : "draining" }), {
      ...cluster,
      review: null,
    });
}

/** Gives the brokers that may be leading the partition afterwards. */
async function reviewPartition(run: VisitRun, review: Review, id: PartitionId): Promise<readonly BrokerId[]> {
  const { ctx } = run;
  const reconciled = await isolated(ctx, "a review", id, reconcile({ ...run, hurried: true }, id));
  const holdsRecords = (broker: BrokerId) =>
    !reconciled || (replicaOn(reconciled.head, broker)?.end ?? 0) > reconciled.head.logStart;
  const reports = review.wiped.filter(holdsRecords).map((broker) => ({ broker, offset: 0 }));
  if (!reconciled || reconciled.unfinished || reports.length > 0)
    await scheduleVisit(ctx, id, ctx.clock.now(), reports);
  if (!reconciled) return review.drained;
  return reconciled.head.leader === null ? [] : [reconciled.head.leader];
}
