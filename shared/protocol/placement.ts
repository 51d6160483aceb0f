import { LogError } from "../errors.ts";
import type { BrokerId } from "./head.ts";

type BrokerLocation = Readonly<{ id: BrokerId; domain: string; remote: boolean }>;

export type PlacementRequest = Readonly<{
  replicationFactor: number;
  firstPartition: number;
  count: number;
  /** Any whole number, fixed for a topic, so that topics do not all begin on one broker. */
  rotation: number;
}>;

/**
 * Each new partition's brokers, leader first. Leaders take turns; followers go to unused domains, then idle brokers.
 */
export function placeReplicas(brokers: readonly BrokerLocation[], request: PlacementRequest): BrokerId[][] {
  const { replicationFactor, firstPartition, count, rotation } = request;
  if (!Number.isInteger(replicationFactor) || replicationFactor < 1 || replicationFactor > brokers.length) {
    throw new LogError(
      "INVALID_REPLICATION_FACTOR",
      `replicationFactor is ${replicationFactor}, and must be from 1 to the number of brokers, ${brokers.length}`,
    );
  }
  const ring = alternateDomains(brokers);
  const home = ring.filter((location) => !location.remote);
  const leaders = rotate(home.length > 0 ? home : ring, rotation);
  const load = new Map<BrokerLocation, number>();
  const placed: BrokerId[][] = [];
  // Earlier partitions are placed again only to count their load.
  for (let round = 0; placed.length < firstPartition + count; round++) {
    for (const leader of leaders) {
      // Among equals, take the broker whose own turn to lead is furthest off.
      const others = rotate(ring, ring.indexOf(leader)).slice(1).reverse();
      const followers = pickFollowers(leader, others, replicationFactor - 1, load);
      for (const location of [leader, ...followers]) load.set(location, (load.get(location) ?? 0) + 1);
      // The first follower wins a tied election, so vary it, and prefer one that is not remote.
      const successors = rotate(followers.reverse(), round).sort((a, b) => Number(a.remote) - Number(b.remote));
      placed.push([leader, ...successors].map((location) => location.id));
    }
  }
  return placed.slice(firstPartition, firstPartition + count);
}

export function checkReplicaList(brokerIds: Iterable<BrokerId>, replicas: readonly BrokerId[]): void {
  if (replicas.length === 0) throw new LogError("INVALID_REQUEST", "A partition needs at least one replica");
  const known = new Set(brokerIds);
  const seen = new Set<BrokerId>();
  for (const broker of replicas) {
    if (seen.has(broker)) throw new LogError("INVALID_REQUEST", `Broker ${broker} is listed twice for one partition`);
    if (!known.has(broker)) {
      throw new LogError("UNKNOWN_BROKER", `There is no broker ${broker}; the brokers are ${[...known].join(", ")}`);
    }
    seen.add(broker);
  }
}

function pickFollowers(
  leader: BrokerLocation,
  others: BrokerLocation[],
  count: number,
  load: ReadonlyMap<BrokerLocation, number>,
): BrokerLocation[] {
  const chosen = [leader];
  const sharing = (location: BrokerLocation) => chosen.filter(({ domain }) => domain === location.domain).length;
  while (chosen.length <= count) {
    const best = others
      .filter((location) => !chosen.includes(location))
      .reduce((a, b) => ((sharing(b) - sharing(a) || (load.get(b) ?? 0) - (load.get(a) ?? 0)) < 0 ? b : a));
    chosen.push(best);
  }
  return chosen.slice(1);
}

/** Each domain's first broker, then each one's second, and so on. */
function alternateDomains(brokers: readonly BrokerLocation[]): BrokerLocation[] {
  const rank = (location: BrokerLocation) =>
    brokers.filter(({ id, domain }) => domain === location.domain && id < location.id).length;
  return brokers.toSorted((a, b) => rank(a) - rank(b) || a.id - b.id);
}

function rotate<T>(items: readonly T[], steps: number): T[] {
  const start = steps % items.length;
  return [...items.slice(start), ...items.slice(0, start)];
}
