import {
  type Assignment,
  type Assignor,
  type MemberId,
  type Subscriber,
  sortedMembers,
  sortedTopics,
} from "./assignment.ts";

/** A topic or a member, with the cheapest way that the current search has found to it. */
type Stop = { shares: Share[]; moves: number; via: Share | undefined };

type Holder = Stop & { id: MemberId; load: number };

/** How many partitions of one topic a subscriber had, and how many it is to have. */
type Share = { topic: Stop; holder: Holder; had: number; has: number };

/** The most even assignment that the subscriptions allow and, of those, one that moves the fewest partitions. */
export const sticky: Assignor = (members, current) => {
  const wanted = [...current.keys()].filter((name) => members.some(({ topics }) => topics.includes(name)));
  const areAlike = members.every(({ topics }) => wanted.every((name) => topics.includes(name)));
  return areAlike ? byQuota(members, current, wanted) : byFlow(members, current);
};

/** Members on the same topics get equal shares, and the remainder goes to those who had the most. */
function byQuota(members: readonly Subscriber[], current: Assignment, wanted: readonly string[]): Assignment {
  const topics = sortedTopics(current);
  const all = topics.flatMap(([name, owners]) => (wanted.includes(name) ? owners : []));
  const ranked = sortedMembers(members)
    .map(({ id }) => ({ id, had: all.filter((owner) => owner === id).length }))
    .sort((a, b) => b.had - a.had);
  const quotas = ranked.map(({ id }, rank) => [id, Math.ceil((all.length - rank) / ranked.length)] as const);
  const named = namePartitions(all, quotas);
  return new Map(
    topics.map(([name, owners]) => [
      name,
      wanted.includes(name) ? named.splice(0, owners.length) : owners.map(() => null),
    ]),
  );
}

/**
 * A minimum-cost flow from topics to members. Partitions are added one at a time, each along the cheapest chain of
 * hand-overs, which keeps the whole optimal. Only counts matter until the end.
 */
function byFlow(members: readonly Subscriber[], current: Assignment): Assignment {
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
  const quotasIn = (topic: Stop) => topic.shares.map(({ holder, has }) => [holder.id, has] as const);
  return new Map(topics.map(({ name, owners, topic }) => [name, namePartitions(owners, quotasIn(topic))]));
}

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

type Quotas = readonly (readonly [MemberId, number])[];

/** Owners keep as many partitions as their quota allows. The rest are dealt in turn, which spreads each topic. */
function namePartitions(owners: readonly (MemberId | null)[], quotas: Quotas): (MemberId | null)[] {
  const room = new Map(quotas);
  const kept = owners.map((owner) => {
    const left = owner === null ? undefined : room.get(owner);
    if (owner === null || !left) return null;
    room.set(owner, left - 1);
    return owner;
  });
  const turns = [...room].flatMap(([id, left]) => Array.from({ length: left }, (_, round) => ({ id, round })));
  const takers = turns.sort((a, b) => a.round - b.round).values();
  return kept.map((owner) => owner ?? takers.next().value?.id ?? null);
}
