import type { Head } from "../../../shared/protocol/head.ts";
import { hasRetention, isCompacted } from "../../../shared/protocol/topic.ts";
import type { Cluster } from "../kernel/cluster.ts";
import type { Checker } from "./checker.ts";
import { describeHead } from "./head-rules.ts";
import type { TrueLog } from "./true-log.ts";
import { Violation } from "./violation.ts";

/** The cluster throws nothing away without cause. Apart from `Checker`, since a story may order any of it directly. */
export class Restraint {
  /** An operator has allowed unclean elections, or might. */
  mayLoseData: boolean;
  readonly #cluster: Cluster;
  readonly #checker: Checker;
  readonly #skewMs: number;
  readonly #deletable = new Map<TrueLog, number>();

  constructor(cluster: Cluster, checker: Checker, plan: Readonly<{ mayLoseData: boolean; skewMs: number }>) {
    this.#cluster = cluster;
    this.#checker = checker;
    this.mayLoseData = plan.mayLoseData;
    this.#skewMs = plan.skewMs;
    checker.stepObservers.push((log, before) => {
      if (log.head.leaderEpoch > before.leaderEpoch) this.#checkNewEpoch(log, before);
      const intact = log.head.replicas.find((it) => it.damaged && !checker.replicas.wasDamaged(log, it));
      if (intact) throw new Violation("false damage", `replica ${intact.broker} of ${log.name} is intact`);
      if (log.head.visibleStart > before.visibleStart) this.#checkDeletion(log, before);
    });
  }

  /** An operator has asked for the records below `offset` to go. */
  allowDeletion(log: TrueLog, offset: number): void {
    this.#deletable.set(log, Math.max(offset, this.#deletable.get(log) ?? 0));
  }

  #checkNewEpoch(log: TrueLog, before: Head): void {
    const { head } = log;
    const isAllowed = this.mayLoseData || this.#checker.topicOf(log).config["unclean.leader.election.enable"];
    if (head.hw < before.hw && !isAllowed) throw new Violation("P2", "an unclean election was never allowed");
    for (const replica of before.replicas) {
      const isReset = head.replicas.some(({ broker, since }) => broker === replica.broker && since !== replica.since);
      if (!isReset || replica.sealedEnd > head.logEnd || this.#checker.replicas.wasDamaged(log, replica)) continue;
      throw new Violation("needless reset", `replica ${replica.broker} was healthy: ${describeHead(before)}`);
    }
  }

  #checkDeletion(log: TrueLog, before: Head): void {
    const { config } = this.#checker.topicOf(log);
    const from = Math.max(before.visibleStart, this.#deletable.get(log) ?? 0);
    // Both depend on how records fell into segments, which the retention tests cover.
    if (hasRetention(config) && (config["retention.bytes"] >= 0 || isCompacted(config))) return;
    const retentionMs = hasRetention(config) && config["retention.ms"] >= 0 ? config["retention.ms"] : Infinity;
    const expiredBefore = this.#cluster.now + this.#skewMs - retentionMs;
    const young = log.between(from, log.head.visibleStart).find(({ entry, offset, end }) => {
      if (entry.time <= expiredBefore) return false;
      if (config["retention.basis"] === "append") return true;
      const timestamps = Array.from({ length: end - offset }, (_, at) => log.recordAt(offset + at)?.timestamp ?? -1);
      return timestamps.some((timestamp) => timestamp < 0 || timestamp > expiredBefore);
    });
    if (young) throw new Violation("P1", `offset ${young.offset} of ${log.name} was deleted before its time`);
  }
}
