import { leastSealedEnd, replicaOn } from "../../../shared/protocol/head.ts";
import { canaryKey, descriptionKey, manifestKey, probeKey } from "../../../shared/store/object-keys.ts";
import type { Cluster } from "../kernel/cluster.ts";
import type { Checker } from "./checker.ts";
import { pagesOf } from "./items.ts";

/** Names something that is stored and that nothing needs, if there is any such thing. */
export function findGarbage({ stores, table }: Cluster, checker: Checker): string | undefined {
  const logs = checker.logs.filter((log) => !log.deleted);
  for (const [broker, { objects }] of stores) {
    const needed = new Set([probeKey, canaryKey]);
    for (const log of logs) {
      for (const key of [descriptionKey(log.id), ...checker.replicas.keysNeeded(log, broker)]) needed.add(key);
      // The head may name a manifest whose segments have all been trimmed.
      const replica = replicaOn(log.head, broker);
      if (replica?.manifest) needed.add(manifestKey(log.id, replica, replica.manifest));
    }
    for (const key of objects.keys()) if (!needed.has(key)) return `broker ${broker} still has ${key}`;
  }
  for (const log of logs) {
    const spent = pagesOf(table, log).find((page) => page.end <= leastSealedEnd(log.head));
    if (spent) return `${log.name} still has ${spent.sk}`;
  }
  for (const { id } of checker.logs.filter((log) => log.deleted)) {
    const left = table.items().find(({ pk, ttl }) => pk.includes(id.topicId) && ttl === undefined);
    if (left) return `a deleted topic has left the item ${left.pk} ${left.sk}`;
  }
  return undefined;
}
