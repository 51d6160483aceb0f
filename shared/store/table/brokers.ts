import { LogError } from "../../errors.ts";
import type { Context } from "../../ports/context.ts";
import type { BrokerId, PartitionId } from "../../protocol/head.ts";
import { readState, reviseState } from "./revised.ts";
import type { PartitionCursor } from "./topics.ts";

/** `state` is what an operator asked for, `healthy` what the last test write showed. */
export type BrokerStatus = Readonly<{
  id: BrokerId;
  state: "online" | "draining" | "offline";
  healthy: boolean;
  lastError: string | null;
}>;

/** One partition that a draining broker could not hand over. */
export type Holdout = Readonly<{ broker: BrokerId; id: PartitionId }>;

/** A pass over every partition, after a broker has changed. It may take many sweeps. */
export type Review = Readonly<{
  id: string;
  next: PartitionCursor;
  wiped: readonly BrokerId[];
  /** The brokers that have been draining since it began. Those with no holdout at its end go offline. */
  draining: readonly BrokerId[];
}>;

export type Cluster = Readonly<{
  /** Only those that have ever been other than online and healthy. */
  brokers: readonly BrokerStatus[];
  /** Brokers that hold a canary object, whose loss then shows a wipe. */
  planted: readonly BrokerId[];
  /** Set when a change is waiting for the next review to begin. */
  reviewWanted: Readonly<{ wiped: readonly BrokerId[] }> | null;
  review: Review | null;
  /** At most one for each broker, from the latest review. Until one lets go, another review would end no drain. */
  holdouts: readonly Holdout[];
}>;

const clusterKey = { pk: "cluster", sk: "brokers" };
const newCluster: Cluster = { brokers: [], planted: [], reviewWanted: null, review: null, holdouts: [] };

export async function readCluster(ctx: Context): Promise<Cluster> {
  return (await readState<Cluster>(ctx, "broker list", clusterKey)) ?? newCluster;
}

export async function reviseCluster(ctx: Context, revise: (cluster: Cluster) => Cluster | undefined): Promise<Cluster> {
  return (
    (await reviseState<Cluster>(ctx, "broker list", clusterKey, (cluster) => revise(cluster ?? newCluster))) ??
    newCluster
  );
}

export function statusOf(cluster: Cluster, id: BrokerId): BrokerStatus {
  return cluster.brokers.find((broker) => broker.id === id) ?? { id, state: "online", healthy: true, lastError: null };
}

export async function readBrokers(ctx: Context): Promise<BrokerStatus[]> {
  const cluster = await readCluster(ctx);
  return [...ctx.brokers.keys()].sort((a, b) => a - b).map((id) => statusOf(cluster, id));
}

/** The cluster with one broker changed, and a review asked for so that its partitions find out. */
export function withStatus(cluster: Cluster, id: BrokerId, changes: Partial<BrokerStatus>): Cluster {
  const brokers = [...cluster.brokers.filter((broker) => broker.id !== id), { ...statusOf(cluster, id), ...changes }];
  return { ...cluster, brokers, reviewWanted: cluster.reviewWanted ?? { wiped: [] } };
}

/** What was learnt of an earlier drain goes, since the broker may have taken up partitions again in between. */
export function withRequestedState(cluster: Cluster, id: BrokerId, state: "online" | "draining"): Cluster {
  const review = cluster.review && {
    ...cluster.review,
    draining: cluster.review.draining.filter((other) => other !== id),
  };
  const holdouts = cluster.holdouts.filter(({ broker }) => broker !== id);
  return withStatus({ ...cluster, review, holdouts }, id, { state });
}

/** `error` is null after a test write that succeeded. */
export function withHealth(cluster: Cluster, id: BrokerId, error: string | null): Cluster | undefined {
  if (statusOf(cluster, id).healthy === (error === null)) return undefined;
  return withStatus(cluster, id, error === null ? { healthy: true } : { healthy: false, lastError: error });
}

export function checkBrokerIsKnown(ctx: Context, id: BrokerId): void {
  if (!ctx.brokers.has(id)) throw unknownBroker(ctx, id);
}

export function unknownBroker({ brokers }: Pick<Context, "brokers">, id: BrokerId): LogError {
  return new LogError("UNKNOWN_BROKER", `there is no broker ${id}; the brokers are ${[...brokers.keys()].join(", ")}`);
}
