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

/** A partition that blocks a drain, because the draining broker could not hand over its leadership. */
export type DrainBlocker = Readonly<{ broker: BrokerId; id: PartitionId }>;

/** The progress of reconciling every partition after a broker has changed. It may take many sweeps. */
export type ReconcilePass = Readonly<{
  id: string;
  next: PartitionCursor;
  wiped: readonly BrokerId[];
  /** The brokers that have been draining since it began. Those that no partition blocks at its end go offline. */
  draining: readonly BrokerId[];
}>;

export type Cluster = Readonly<{
  /** Only those that have ever been other than online and healthy. */
  brokers: readonly BrokerStatus[];
  /** Brokers that hold a canary object, whose loss then shows a wipe. */
  withCanary: readonly BrokerId[];
  /** Set when a change is waiting for the next pass to begin. */
  passWanted: Readonly<{ wiped: readonly BrokerId[] }> | null;
  pass: ReconcilePass | null;
  /**
   * At most one for each broker, from the latest pass. Another pass cannot finish a drain while these still block it.
   */
  drainBlockers: readonly DrainBlocker[];
}>;

const clusterKey = { pk: "cluster", sk: "brokers" };
const newCluster: Cluster = { brokers: [], withCanary: [], passWanted: null, pass: null, drainBlockers: [] };

/** The item uses other attribute names than the code does. */
function encodeCluster({ withCanary, passWanted, pass, drainBlockers, ...rest }: Cluster) {
  return { ...rest, planted: withCanary, reviewWanted: passWanted, review: pass, holdouts: drainBlockers };
}

type StoredCluster = ReturnType<typeof encodeCluster>;

function decodeCluster(stored: StoredCluster | undefined): Cluster {
  if (!stored) return newCluster;
  const { planted, reviewWanted, review, holdouts, ...rest } = stored;
  return { ...rest, withCanary: planted, passWanted: reviewWanted, pass: review, drainBlockers: holdouts };
}

export async function readCluster(ctx: Context): Promise<Cluster> {
  return decodeCluster(await readState<StoredCluster>(ctx, "broker list", clusterKey));
}

export async function reviseCluster(ctx: Context, revise: (cluster: Cluster) => Cluster | undefined): Promise<Cluster> {
  const result = await reviseState<StoredCluster>(ctx, "broker list", clusterKey, (stored) => {
    const revised = revise(decodeCluster(stored));
    return revised && encodeCluster(revised);
  });
  return decodeCluster(result);
}

export function statusOf(cluster: Cluster, id: BrokerId): BrokerStatus {
  return cluster.brokers.find((broker) => broker.id === id) ?? { id, state: "online", healthy: true, lastError: null };
}

export async function readBrokers(ctx: Context): Promise<BrokerStatus[]> {
  const cluster = await readCluster(ctx);
  return [...ctx.brokers.keys()].sort((a, b) => a - b).map((id) => statusOf(cluster, id));
}

/** Changes one broker's status, and asks for every partition to be reconciled. */
export function withStatus(cluster: Cluster, id: BrokerId, changes: Partial<BrokerStatus>): Cluster {
  const brokers = [...cluster.brokers.filter((broker) => broker.id !== id), { ...statusOf(cluster, id), ...changes }];
  return { ...cluster, brokers, passWanted: cluster.passWanted ?? { wiped: [] } };
}

/** Discards the progress of an earlier drain, since the broker may have become a leader again in between. */
export function withRequestedState(cluster: Cluster, id: BrokerId, state: "online" | "draining"): Cluster {
  const pass = cluster.pass && {
    ...cluster.pass,
    draining: cluster.pass.draining.filter((other) => other !== id),
  };
  const drainBlockers = cluster.drainBlockers.filter(({ broker }) => broker !== id);
  return withStatus({ ...cluster, pass, drainBlockers }, id, { state });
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
