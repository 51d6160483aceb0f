import { leastSealedEnd } from "../../../shared/protocol/head.ts";
import { hasRetention, type TopicConfig } from "../../../shared/protocol/topic.ts";
import { canaryKey, descriptionKey, probeKey, topicFolder } from "../../../shared/store/objects/object-keys.ts";
import type { Cluster } from "../kernel/cluster.ts";
import type { Checker } from "./checker.ts";
import { pagesOf } from "./items.ts";
import type { TrueLog } from "./true-log.ts";

/**
 * Gives a function that names something which is stored and not needed, if there is any such thing. It passes over
 * what was written for a topic after its deletion: the purge waits `collectAfterMs` for that, which outlasts every
 * function when deployed, but not once a seed has shrunk it.
 */
export function watchGarbage(cluster: Cluster, checker: Checker): () => string | undefined {
  const late = new Set<string>();
  cluster.callObservers.push(({ writes, op, key, sk }) => {
    if (!writes || op === "delete") return;
    if (checker.logs.some(({ deleted, id }) => deleted && key.includes(id.topicId)))
      late.add(sk ? `${key} ${sk}` : key);
  });
  return () => findGarbage(cluster, checker, late);
}

function findGarbage({ stores, table, now }: Cluster, checker: Checker, late: ReadonlySet<string>): string | undefined {
  const live = checker.logs.filter((log) => !log.deleted);
  const logs = live.filter((log) => checker.replicas.hasIntactCompleteReplica(log));
  const beyondRepair = live.filter((log) => !logs.includes(log)).map(({ id }) => topicFolder(id));
  for (const [broker, { objects }] of stores) {
    const needed = new Set([probeKey, canaryKey, ...late]);
    for (const log of logs) {
      for (const key of [descriptionKey(log.id), ...checker.replicas.keysNeeded(log, broker)]) needed.add(key);
      for (const key of checker.replicas.stateKeys(log, broker)) needed.add(key);
    }
    for (const key of objects.keys()) {
      if (needed.has(key) || beyondRepair.some((folder) => key.startsWith(folder))) continue;
      return `broker ${broker} still has ${key}`;
    }
  }
  for (const log of logs) {
    if (keepsExpired(log, checker.topicOf(log).config, now)) return `${log.name} still has expired records`;
    const spent = pagesOf(table, log).find((page) => page.end <= leastSealedEnd(log.head));
    if (spent) return `${log.name} still has ${spent.sk}`;
  }
  for (const { id } of checker.logs.filter((log) => log.deleted)) {
    const left = table
      .items()
      .find(({ pk, sk, ttl }) => pk.includes(id.topicId) && ttl === undefined && !late.has(`${pk} ${sk}`));
    if (left) return `a deleted topic has left the item ${left.pk} ${left.sk}`;
  }
  return undefined;
}

/** Once its newest record was appended `retention.ms` ago a log must empty, whatever the basis and the timestamps. */
function keepsExpired(log: TrueLog, config: TopicConfig, now: number): boolean {
  if (!hasRetention(config) || config["retention.ms"] < 0) return false;
  const kept = log.between(log.head.visibleStart, log.head.hw);
  return kept.length > 0 && kept.every(({ appendedAt }) => appendedAt + config["retention.ms"] < now);
}
