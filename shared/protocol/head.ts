import type { Claim } from "./claims.ts";
import type { Stability } from "./stability.ts";
export type BrokerId = number;

/** The id tells a re-created topic from an earlier topic of that name; the name makes keys readable. */
export type PartitionId = Readonly<{ topic: string; topicId: string; partition: number }>;

/** Batches that entered one partition in one append, stored as one object, or one slice of a pack, on each replica. */
export type Entry = Readonly<{
  objectId: string;
  /** Where its slice begins in the pack of that id. Null if it is an object of its own. */
  position: number | null;
  /** Token claims are dropped when it leaves the tail, since token items then take their place. */
  claims: readonly Claim[];
  count: number;
  bytes: number;
  /** When its upload began, by the producer's function's clock. */
  time: number;
  maxTimestamp: number;
  /** The replicas that confirmed storing it before the append. Empty once it has left the tail. */
  holders: readonly BrokerId[];
}>;

/** Where an entry went. It counts only while the epoch history gives that offset to that epoch. */
export type Position = Readonly<{ epoch: number; offset: number }>;

export type PlacedEntry = Entry & Position;

export type EpochStart = Readonly<{ epoch: number; startOffset: number; time: number }>;

/** Segments up to `sealedEnd`, then active objects up to `end`. */
export type Replica = Readonly<{
  broker: BrokerId;
  /** The epoch this copy began in, and the folder it lives in. */
  since: number;
  end: number;
  sealedEnd: number;
  manifest: string | null;
  /** When it last failed to catch up in time to join the ISR or take the lead, or 0. */
  missedAt: number;
  /** An object of this copy was found missing or corrupt, and the copy has not been read whole since. */
  damaged: boolean;
}>;

/** The topic's settings that the protocol reads. `topicVersion` keeps a slow writer from restoring old ones. */
export type Settings = Readonly<{
  topicVersion: number;
  minIsr: number;
  unclean: boolean;
  autoPrefer: boolean;
  lagMsMax: number;
}>;

export type BrokerFault = Readonly<{ broker: BrokerId; reason: string }>;

export type Change = Readonly<
  | { kind: "shrink" | "expand" | "prefer" | "reset"; broker: BrokerId }
  /** `faults` says why the other replicas are not live. It is only for the events. */
  | { kind: "elect"; live: readonly BrokerId[]; unclean: boolean; faults?: readonly BrokerFault[] }
  | { kind: "configure"; settings: Settings }
  /** Stores a reassignment's target and adds the replicas it lacks. */
  | { kind: "reassign"; target: readonly BrokerId[] }
  /** Ends a reassignment by removing the replicas outside its target. */
  | { kind: "retire" }
  /** Its proposal raises the head's format, so older code refuses the head. It then fences that code's appends. */
  | { kind: "upgrade"; format: number }
>;

export type Proposal = Readonly<{ change: Change; reason: string; time: number }>;

/** A partition's whole replicated state: one item in the table. */
export type Head = Readonly<{
  id: PartitionId;
  /** From 2 on, entries may lie in packs, and hold any number of claims. */
  format: number;
  /** Raised by every write except appends. */
  version: number;
  leaderEpoch: number;
  leader: BrokerId | null;
  /** In assignment order; the first is the preferred leader. */
  replicas: readonly Replica[];
  isr: readonly BrokerId[];
  target: readonly BrokerId[] | null;
  settings: Settings;
  /** The epoch history: the current epoch, and earlier ones that kept entries. */
  epochs: readonly EpochStart[];
  /** Always an entry's boundary. */
  logStart: number;
  /** The first offset that fetches show. Past `logStart` after a deletion inside an entry or a segment. */
  visibleStart: number;
  hw: number;
  logEnd: number;
  tailStart: number;
  tail: readonly Entry[];
  /** Rises by `sealStep` with each segment's worth that leaves the tail, which paces the sealing of a busy partition. */
  sealProgress: number;
  /** Null for a partition that has never seen a transaction. */
  stability: Stability | null;
  pending: Proposal | null;
  /** Objects this old may no longer enter the log. */
  gcFloor: number;
}>;

export const sealStep = 1_000;

export function emptyReplica(broker: BrokerId, since: number, offset: number): Replica {
  return { broker, since, end: offset, sealedEnd: offset, manifest: null, missedAt: 0, damaged: false };
}

export function newHead(
  id: PartitionId,
  assigned: readonly BrokerId[],
  settings: Settings,
  now: number,
  format = 1,
): Head {
  return {
    id,
    format,
    version: 0,
    leaderEpoch: 0,
    leader: assigned[0] ?? null,
    replicas: assigned.map((broker) => emptyReplica(broker, 0, 0)),
    isr: assigned,
    target: null,
    settings,
    epochs: [{ epoch: 0, startOffset: 0, time: now }],
    logStart: 0,
    visibleStart: 0,
    hw: 0,
    logEnd: 0,
    tailStart: 0,
    tail: [],
    sealProgress: 0,
    stability: null,
    pending: null,
    gcFloor: 0,
  };
}

/** A new head whose ISR has only the replicas that are in service. With none of those it begins offline. */
export function startedOn(head: Head, inService: readonly BrokerId[]): Head {
  const [leader = null] = inService;
  return { ...head, leader, isr: leader === null ? head.isr : inService };
}

/** Whether it is one request's own object, the only kind of entry that format 1 has. */
export function isSingleRequest({ position, claims, count }: Entry): boolean {
  return position === null && claims.length === 1 && claims[0]?.kind === "token" && claims[0].count === count;
}

export const assignedTo = (head: Head): BrokerId[] => head.replicas.map((replica) => replica.broker);

export const replicaOn = (head: Head, broker: BrokerId | null): Replica | undefined =>
  head.replicas.find((replica) => replica.broker === broker);

export const liveReplicas = (head: Head, faults: readonly BrokerFault[]): BrokerId[] =>
  assignedTo(head).filter((broker) => !faults.some((fault) => fault.broker === broker));

export const isComplete = (head: Head, replica: Replica): boolean => replica.end >= head.hw;

export const hasQuorum = (head: Head): boolean =>
  head.isr.length >= Math.min(head.settings.minIsr, head.replicas.length);

export const leastSealedEnd = (head: Head): number => Math.min(...head.replicas.map((replica) => replica.sealedEnd));

export function withReplica(head: Head, broker: BrokerId, changes: Partial<Replica>): Head {
  const replicas = head.replicas.map((replica) => (replica.broker === broker ? { ...replica, ...changes } : replica));
  return { ...head, replicas };
}

/** A move's target takes over as soon as it is set. */
export const preferredLeader = (head: Head): BrokerId | undefined => head.target?.[0] ?? head.replicas[0]?.broker;

const timeDigits = 9;
export const objectIdRandomLength = 10;

/** An id carries a time: the clock's, or just above the floor, which a faster clock may have raised past it. */
export function objectId(head: Head, now: number, randomText: string): string {
  const time = Math.max(now, head.gcFloor + 1);
  return time.toString(36).padStart(timeDigits, "0") + randomText;
}

export const timeOfObject = (id: string): number => Number.parseInt(id.slice(0, timeDigits), 36);

/** Garbage collection may already have deleted an object below the floor. */
export const isAboveFloor = (head: Head, id: string): boolean => timeOfObject(id) > head.gcFloor;

/** An append moves the log's end, and every other write raises the version. */
export const isNewer = (head: Head, than: Head): boolean =>
  (head.version - than.version || head.logEnd - than.logEnd) > 0;
