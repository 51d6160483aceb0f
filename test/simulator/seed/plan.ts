import type { Tuning } from "../../../shared/tuning.ts";
import type { RandomSource } from "../kernel/random-source.ts";

/** As behind the HTTP front. */
export const lifetimeMs = 30_000;
/** No call is held up for longer. */
export const holdMsMax = 20_000;
const skewMsMax = 10_000;
/** A client stops retrying a request this long after it first sent it. */
export const retryForMs = 30_000;
/** How much of the idempotence window can be lost to two skewed clocks, a stalled function and a late landing. */
export const windowSlackMs = 2 * skewMsMax + lifetimeMs + holdMsMax;

export type Plan = ReturnType<typeof planOf>;

/**
 * The shape of one run. Each seed turns some faults off and others up, since a run with a little of everything
 * rarely gets deep into any one kind of trouble.
 */
export function planOf(random: RandomSource) {
  const sometimes = (weight: number) => weight * random.pick([0, 1, 1, 3]);
  const brokers = random.pick([3, 3, 3, 4, 5]);
  const replicationFactor = random.pick([1, 2, 2, 3, 3, 3, 3, 3, 3, 3]);
  const mayLoseData = random.chance(0.35);
  const damages = random.chance(0.45);
  const extra = random.weighted({ none: 0.61, kafka: 0.15, request: 0.1, push: 0.08, classic: 0.06 });
  const transactions = extra === "none" || extra === "classic" ? undefined : extra;
  const processShare = random.pick(extra === "kafka" || extra === "classic" ? [0.3, 0.7, 1] : [0, 0, 0.3, 0.7, 1]);
  const startsInFormat1 = extra === "none" && random.chance(0.25);
  return {
    brokers,
    replicationFactor,
    partitions: random.pick(transactions ? [1, 2, 2] : [1, 1, 1, 2, 2, 3]),
    /** How the processors send their transactions, if there are any. */
    transactions,
    /** The faults last for this many produces, fetches and transactions. A transaction takes several requests. */
    operationsMin: extra === "none" ? 200 : 80,
    hasClassicGroup: extra === "classic",
    startsInFormat1,
    config: topicConfig(random, transactions && random.chance(0.6) ? 1 : replicationFactor, mayLoseData),
    tuning: shrunkenTuning(random),
    stores: { pageItemsMax: random.pick([undefined, undefined, 3]), pageKeysMax: random.pick([1_000, 1_000, 16]) },
    direct: random.chance(0.8),
    concurrencyMax: random.chance(0.1) ? random.between(5, 10) : Number.POSITIVE_INFINITY,
    latencyMsMax: random.pick([3, 10, 40]),
    skewMs: random.pick([0, 0, 50, 2_000, skewMsMax]),
    eventDelayMsMax: random.pick([300, 1_000, 5_000]),
    /** Unclean elections may be configured or asked for. */
    mayLoseData,

    producers: extra === "none" ? random.between(1, 3) : 1,
    idempotentProducers: processShare > 0 ? random.pick(extra === "none" ? [0, 1, 2, 2] : [0, 0, 1]) : 0,
    /** How many of the other clients' requests go to a long-lived process, and not to a function. */
    processShare,
    processes: Array.from({ length: random.between(1, 3) }, () => ({
      windowMs: random.pick([0, 0, 20, 250, 1_000]),
      sliceCacheBytes: random.pick([0, 2_000, 100_000]),
      bufferBytesMax: random.pick([5_000, 1_000_000, 1_000_000]),
    })),
    readers: extra === "none" ? random.between(2, 4) : random.between(1, 2),
    // Transactions and rebalances take a while, and quicker clients would use up the seed's requests.
    thinkMsMax: random.pick(extra === "none" ? [20, 200, 1_500] : [1_000, 2_000, 3_000]),
    acks: { all: 6, one: random.pick([0.3, 3, 3, 10]), none: sometimes(0.5) },
    /** For each record: how often its timestamp is missing, in the wrong unit or a year old. */
    oddTimestampRate: random.pick([0, 0.05, 0.5, 1]),
    keys: random.pick([3, 8, 30]),

    /** For each call. */
    callFaultRate: random.pick([0, 0.002, 0.01, 0.03]),
    callFaults: {
      refuse: 1,
      throttle: sometimes(1),
      loseReply: 2,
      landLate: 2,
      stall: 2,
      freeze: 2,
      kill: sometimes(1),
    },
    targetedDelayRate: random.pick([0.02, 0.05, 0.1]),
    /** For each event of the stream, the queue and the schedule. */
    eventFaultRate: random.pick([0, 0.1, 0.5]),
    /** For each client operation. */
    clusterFaultRate: random.pick(extra === "none" ? [0.02, 0.05, 0.1] : [0.01, 0.03, 0.06]),
    clusterFaults: {
      produce: 3,
      retry: 3,
      failOver: sometimes(3),
      outage: sometimes(1.5),
      slowBroker: sometimes(0.7),
      loseFollowers: sometimes(1),
      interruptCatchUp: sometimes(0.7),
      cutMarker: transactions && mayLoseData ? 4 : 0,
      wipe: damages ? sometimes(1.5) : 0,
      damage: damages ? sometimes(1.5) : 0,
      maintain: 2,
      collect: sometimes(2),
      // A long one ends every session, and leaves a group little time for anything but joining.
      lull: sometimes(extra === "none" ? 0.5 : 0.1),
      drain: sometimes(0.4),
      prefer: sometimes(0.7),
      electUnclean: mayLoseData ? 2 : 0,
      reassign: sometimes(0.8),
      reconfigure: sometimes(0.4),
      deleteRecords: sometimes(0.4),
      upgrade: startsInFormat1 ? 2 : 0,
      killProcess: processShare > 0 ? sometimes(0.5) : 0,
      freezeProcess: processShare > 0 ? sometimes(1) : 0,
      addPartition: random.chance(0.05) ? 0.3 : 0,
      recreateTopic: random.chance(0.08) ? 0.5 : 0,
    },
  };
}

function topicConfig(random: RandomSource, minIsrMax: number, mayLoseData: boolean) {
  return {
    "min.insync.replicas": Math.min(minIsrMax, random.pick([1, 1, 2, 2, 2, 3])),
    "unclean.leader.election.enable": mayLoseData && random.chance(0.6),
    "auto.leader.rebalance.enable": random.chance(0.8),
    "replica.lag.time.max.ms": random.pick([300, 1_000, 3_000]),
    "cleanup.policy": random.pick(["delete", "delete", "delete", "compact", "compact", "compact,delete"]),
    "retention.ms": random.pick([-1, -1, 5_000, 60_000]),
    "retention.bytes": random.pick([-1, -1, -1, 2_000]),
    "retention.basis": random.pick(["append", "append", "record"]),
    "segment.ms": random.pick([10_000, 3_600_000]),
    "delete.retention.ms": random.pick([0, 1_000, 30_000]),
    "min.compaction.lag.ms": random.pick([0, 0, 2_000]),
    "message.timestamp.type": random.pick(["CreateTime", "CreateTime", "LogAppendTime"]),
  };
}

function shrunkenTuning(random: RandomSource): Tuning {
  const spillAtEntries = random.pick([2, 3, 4, 8]);
  const sweepEveryMs = random.pick([15_000, 40_000]);
  return {
    spillAtEntries,
    packBytesMax: 8 * 1024 * 1024,
    tailEntriesMax: spillAtEntries + random.pick([1, 2, 4]),
    idempotenceWindowMs: retryForMs + lifetimeMs + windowSlackMs,
    topicCacheMs: random.pick([0, 1_000]),
    headCacheMs: random.pick([0, 60_000]),
    hedgeAfterMs: 250,
    joinPauseMs: 500,
    joinBackoffMs: 2_000,
    initialRebalanceDelayMs: 500,
    sealAfterMs: random.pick([2_000, 20_000]),
    sealAfterEntries: spillAtEntries * random.pick([4, 8, 16]),
    sealAfterBytes: random.pick([2_000, 1_000_000]),
    spillAtClaimBytes: random.pick([200, 2_000]),
    producersMax: 10_000,
    emptyPacksAfterMs: random.pick([2_000, 30_000]),
    upgradeAfterMs: sweepEveryMs,
    segmentBytesMax: random.pick([400, 1_000, 3_000, 20_000]),
    mergeFanIn: random.pick([2, 3, 4]),
    manifestChunkSegments: random.pick([2, 3, 16]),
    compactionKeysMax: random.pick([5, 1_000]),
    collectAfterMs: random.pick([500, 1_000, 2_000]),
    scrubEveryMs: 2 * sweepEveryMs,
    scrubSlowdownMax: 1,
    sweepEveryMs,
    countEverySweeps: 1,
    sweepBudgetMs: 8_000,
    maintenanceBudgetMs: random.pick([3_000, 15_000]),
  };
}
