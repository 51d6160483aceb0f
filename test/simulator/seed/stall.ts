import { Violation } from "../check/violation.ts";
import type { Call } from "../kernel/call.ts";
import type { Producers } from "./producers.ts";
import type { World } from "./world.ts";

/** Task delivery, test writes, the election, and the request that then succeeds. */
const slackMs = 3_000;
const retryAfterMs = 50;

/**
 * With no other fault, one replica's store hangs. Producers must get through again within the lag time and a little
 * more, however short their timeout is, and without waiting for a sweep.
 */
export async function hangOneReplica(world: World, producers: Producers): Promise<void> {
  const { cluster, random, plan, checker } = world;
  const log = random.pick(world.logs);
  if (!log || Number.isFinite(plan.concurrencyMax) || log.head.isr.length <= log.head.settings.minIsr) return;
  if (!log.head.isr.every((broker) => checker.replicas.isIntact(log, broker))) return;
  const { lagMsMax } = log.head.settings;
  const hung = random.chance(0.7) ? log.head.leader : random.pick(log.head.isr);
  // A request that cannot outlast a commit window may time out on a healthy log too.
  const windowMs = Math.max(0, ...plan.processes.map((process) => process.windowMs));
  const timeoutMs = Math.max(windowMs + 800, lagMsMax * random.pick([0.3, 0.9, 2]));
  const rule = ({ broker }: Call) => (broker === hung ? ({ kind: "hang" } as const) : undefined);
  cluster.trace?.(`fault: broker ${hung} hangs, and requests wait ${timeoutMs} ms`);
  cluster.count("stall measured");
  cluster.rules.add(rule);
  // An entry's age is checked by two clocks, and so is the end of an earlier leader check.
  const wasChecked = cluster.table.items(`leader-check#${log.id.topicId}#${log.id.partition}`).length > 0;
  const skewMs = hung === log.head.leader && !wasChecked ? 0 : 2 * plan.skewMs;
  const allowedMs = lagMsMax + timeoutMs + slackMs + skewMs;
  const hungAt = cluster.now;
  while ((await producers.sendOnce(log, timeoutMs)).kind !== "acknowledged") {
    if (cluster.now - hungAt > allowedMs) {
      throw new Violation("stall", `${log.name} took no records for ${allowedMs} ms after broker ${hung} hung`);
    }
    await cluster.sleep(retryAfterMs);
  }
  cluster.rules.delete(rule);
}
