import type { Item, Key } from "../../ports/table.ts";
import { tokenClaims } from "../../protocol/claims.ts";
import { endOf, placedTail } from "../../protocol/epoch-history.ts";
import type { BrokerId, Entry, Head, PartitionId, Proposal } from "../../protocol/head.ts";
import { damagedReplicas } from "../../protocol/health.ts";
import { settle } from "../../protocol/settle.ts";
import type { Stability } from "../../protocol/stability.ts";
import { openItem } from "../format.ts";
import { decodeEntry, encodeEntry, type StoredEntry, soleToken } from "./stored-entries.ts";

// Every append pays for the whole item by the kilobyte, hence the short names and the tuples.

type StoredReplica = readonly [
  BrokerId,
  since: number,
  end: number,
  sealedEnd: number,
  string | null,
  missedAt: number,
];

/** What neither appends nor conditions touch. */
type Control = Readonly<{
  l: BrokerId | null;
  i: readonly BrokerId[];
  t: readonly BrokerId[] | null;
  r: readonly StoredReplica[];
  /** The damaged replicas. A release that does not know this drops it, and the next maintenance run restores it. */
  d?: readonly BrokerId[];
  s: readonly [topicVersion: number, minIsr: number, unclean: boolean, autoPrefer: boolean, lagMsMax: number];
  e: readonly (readonly [epoch: number, startOffset: number, time: number])[];
  o: readonly [logStart: number, visibleStart: number, hw: number, sealProgress: number];
}>;

export const attribute = {
  topic: "n",
  version: "v",
  leaderEpoch: "e",
  control: "c",
  pending: "p",
  gcFloor: "g",
  tailStart: "s",
  logEnd: "z",
  tail: "t",
  /** Each tail entry's token, if it has just one: a list of their own, so that a condition can look in it. */
  tokens: "k",
  /**
   * Where the last entry with several tokens ends. Those are not in that list, because a spill removes its elements one
   * by one, in an expression that may have only 4 KB.
   */
  manyTokensEnd: "j",
  /** Written by the appends that open or end a transaction. */
  stability: "x",
} as const;

type HeadItem = Key &
  Readonly<{
    f: number;
    n: string;
    v: number;
    e: number;
    c: Control;
    p?: Proposal;
    g: number;
    s: number;
    z: number;
    t: readonly StoredEntry[];
    k: readonly string[];
    j?: number | undefined;
    x?: Stability | undefined;
  }>;

export const headKey = (id: PartitionId): Key => ({ pk: `head#${id.topicId}#${id.partition}`, sk: "head" });

/** The stream filters by sort key, which also lets through a topic that is named `head`. */
export const isHeadKey = ({ pk }: Key): boolean => pk.startsWith("head#");

export const hasManyTokens = (entry: Entry): boolean => tokenClaims(entry).length > 1;

export function encodeControl(head: Head): Control {
  const { topicVersion, minIsr, unclean, autoPrefer, lagMsMax } = head.settings;
  const damaged = damagedReplicas(head);
  return {
    l: head.leader,
    i: head.isr,
    t: head.target,
    r: head.replicas.map((r) => [r.broker, r.since, r.end, r.sealedEnd, r.manifest, r.missedAt]),
    ...(damaged.length > 0 && { d: damaged }),
    s: [topicVersion, minIsr, unclean, autoPrefer, lagMsMax],
    e: head.epochs.map(({ epoch, startOffset, time }) => [epoch, startOffset, time]),
    o: [head.logStart, head.visibleStart, head.hw, head.sealProgress],
  };
}

export function encodeHead(head: Head): HeadItem {
  return {
    ...headKey(head.id),
    f: head.format,
    n: head.id.topic,
    v: head.version,
    e: head.leaderEpoch,
    c: encodeControl(head),
    ...(head.pending && { p: head.pending }),
    x: head.stability ?? undefined,
    g: head.gcFloor,
    s: head.tailStart,
    z: head.logEnd,
    t: head.tail.map(encodeEntry),
    k: head.tail.map(soleToken),
    j: placedTail(head).filter(hasManyTokens).map(endOf).at(-1),
  };
}

/** The settled head that an item stands for. */
export function decodeHead(item: Item): Head {
  const stored = openItem<HeadItem>("head", item);
  const [, topicId = "", partition] = stored.pk.split("#");
  const [topicVersion, minIsr, unclean, autoPrefer, lagMsMax] = stored.c.s;
  const [logStart, visibleStart, hw, sealProgress] = stored.c.o;
  return settle({
    id: { topic: stored.n, topicId, partition: Number(partition) },
    format: stored.f,
    version: stored.v,
    leaderEpoch: stored.e,
    leader: stored.c.l,
    replicas: stored.c.r.map(([broker, since, end, sealedEnd, manifest, missedAt]) => {
      return { broker, since, end, sealedEnd, manifest, missedAt, damaged: stored.c.d?.includes(broker) ?? false };
    }),
    isr: stored.c.i,
    target: stored.c.t,
    settings: { topicVersion, minIsr, unclean, autoPrefer, lagMsMax },
    epochs: stored.c.e.map(([epoch, startOffset, time]) => ({ epoch, startOffset, time })),
    logStart,
    visibleStart,
    hw,
    logEnd: stored.z,
    tailStart: stored.s,
    tail: stored.t.map((entry, index) => decodeEntry(entry, stored.k[index])),
    sealProgress,
    stability: stored.x ?? null,
    pending: stored.p ?? null,
    gcFloor: stored.g,
  });
}
