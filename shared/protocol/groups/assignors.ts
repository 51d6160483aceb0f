import { type Assignor, type MemberId, sortedMembers, sortedTopics } from "./assignment.ts";
import { sticky } from "./sticky.ts";

/** Cuts each topic into one run of partitions per subscriber. The first runs take the remainder. */
const range: Assignor = (members, current) => {
  const sorted = sortedMembers(members);
  return new Map(
    sortedTopics(current).map(([topic, { length }]) => {
      const subscribers = sorted.filter((member) => member.topics.includes(topic));
      const runs = subscribers.flatMap(({ id }, rank) =>
        new Array<MemberId>(Math.ceil((length - rank) / subscribers.length)).fill(id),
      );
      return [topic, Array.from({ length }, (_, partition) => runs[partition] ?? null)];
    }),
  );
};

/** Deals all partitions round the members, passing over those that do not subscribe. */
const roundrobin: Assignor = (members, current) => {
  const sorted = sortedMembers(members);
  let turn = 0;
  return new Map(
    sortedTopics(current).map(([topic, owners]) => {
      const subscribers = sorted.flatMap(({ id, topics }, index) => (topics.includes(topic) ? [{ id, index }] : []));
      const dealt = owners.map(() => {
        const next = subscribers.find(({ index }) => index >= turn) ?? subscribers[0];
        if (!next) return null;
        turn = next.index + 1;
        return next.id;
      });
      return [topic, dealt];
    }),
  );
};

export const assignorNames = ["range", "roundrobin", "sticky"] as const;

export type AssignorName = (typeof assignorNames)[number];

export const assignors: Readonly<Record<AssignorName, Assignor>> = { range, roundrobin, sticky };
