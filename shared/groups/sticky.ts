import { type Assignor, type MemberId, sortedMembers, sortedTopics } from "./assignment.ts";

/** A topic or a member, with the cheapest way that the current search has found to it. */
type Stop = { shares: Share[]; moves: number; via: Share | undefined };

type Holder = Stop & { id: MemberId; load: number };

/** How many partitions of one topic a subscriber had, and how many it is to have. */
type Share = { topic: Stop; holder: Holder; had: number; has: number };

/**
 * The most even assignment that the subscriptions allow and, of those, one that moves the fewest partitions.
 *
 * This is a minimum-cost flow from topics to members. Partitions are added one at a time, each along the cheapest
 * chain of hand-overs, which keeps the whole optimal. Only counts matter until the end.
 */
export const sticky: Assignor = (members, current) => {
  const holders = sortedMembers(members).map(({ id, topics }) => {
    const holder: Holder = { ...newStop(), id, load: 0 };
    return { holder, topics };
  });
  const topics = sortedTopics(current).map(([name, owners]) => {
    const topic = newStop();
    for (const { holder } of holders.filter((member) => member.topics.includes(name))) {
      const share = { topic, holder, had: owners.filter((owner) => owner === holder.id).length, has: 0 };
      topic.shares.push(share);
      holder.shares.push(share);
    }
    return { name, owners, topic };
  });

  const allHolders = holders.map(({ holder }) => holder);
  const stops = [...allHolders, ...topics.map(({ topic }) => topic)];
  for (const { owners, topic } of topics) {
    for (let added = 0; added < owners.length; added++) {
      findChains(topic, stops);
      handOver(lightestReached(allHolders));
    }
  }
  return new Map(topics.map(({ name, owners, topic }) => [name, namePartitions(owners, topic.shares)]));
};

const newStop = (): Stop => ({ shares: [], moves: 0, via: undefined });

/** A member takes a partition of one topic and may give up one of another, which a further member takes. */
function findChains(start: Stop, stops: readonly Stop[]): void {
  for (const stop of stops) {
    stop.moves = stop === start ? 0 : Infinity;
    stop.via = undefined;
  }
  const reach = (stop: Stop, via: Share, moves: number): boolean => {
    if (moves >= stop.moves) return false;
    stop.moves = moves;
    stop.via = via;
    return true;
  };
  const open = new Set([start]);
  for (const topic of open) {
    open.delete(topic);
    for (const taken of topic.shares) {
      const { holder } = taken;
      if (!reach(holder, taken, topic.moves + (taken.has < taken.had ? 0 : 1))) continue;
      for (const given of holder.shares) {
        if (given.has > 0 && reach(given.topic, given, holder.moves - (given.has > given.had ? 1 : 0))) {
          open.add(given.topic);
        }
      }
    }
  }
}

function lightestReached(holders: readonly Holder[]): Holder | undefined {
  let best: Holder | undefined;
  for (const holder of holders) {
    if (holder.via && (!best || (holder.load - best.load || holder.moves - best.moves) < 0)) best = holder;
  }
  return best;
}

function handOver(last: Holder | undefined): void {
  if (last) last.load++;
  for (let taken = last?.via; taken; taken = taken.topic.via?.holder.via) {
    taken.has++;
    if (taken.topic.via) taken.topic.via.has--;
  }
}

/** Owners keep as many of their partitions as their share allows, and the rest fill the other shares. */
function namePartitions(owners: readonly (MemberId | null)[], shares: readonly Share[]): (MemberId | null)[] {
  const room = new Map(shares.map((share) => [share.holder.id, share.has]));
  const kept = owners.map((owner) => {
    const left = owner === null ? undefined : room.get(owner);
    if (owner === null || !left) return null;
    room.set(owner, left - 1);
    return owner;
  });
  const takers = [...room].flatMap(([id, left]) => new Array<MemberId>(left).fill(id)).values();
  return kept.map((owner) => owner ?? takers.next().value ?? null);
}
