import { createTopic } from "../../../engine/admin/topics.ts";
import { withdraw } from "../../../engine/push/enrol.ts";
import { recordsIn, textOf } from "../../simulator/check/true-log.ts";
import { Violation } from "../../simulator/check/violation.ts";
import type { Stage } from "../../simulator/workload.ts";
import { type PushedEvent, pushRig } from "../push-rig.ts";
import type { Ledger } from "./ledger.ts";

const lettersTopic = "letters";

const bytesOf = (base64?: string) => (base64 === undefined ? null : Buffer.from(base64, "base64"));

/** A push consumer whose handler fails now and then, and always on some records while the faults last. */
export function startPush({ cluster, checker, topics, delivery, hasFaults }: Stage, ledger: Ledger, group: string) {
  const { random } = cluster;
  const topic = topics[0].name;
  const deadLetterTopic = random.chance(0.8) ? lettersTopic : undefined;
  const poison = random.below(12);
  const settings = { group, topics: [topic], batchSize: random.pick([8, 50, 50]), retryAttempts: random.below(2) };

  async function handler({ records }: PushedEvent) {
    const [batch = []] = Object.values(records);
    if (batch.some(({ offset }, at) => offset <= (batch[at - 1]?.offset ?? -1))) {
      throw new Violation("push order", `an event holds the offsets ${batch.map(({ offset }) => offset)}`);
    }
    if (hasFaults() && (random.chance(0.05) || batch.some(({ offset }) => offset === poison)))
      throw new Error("refused");
    // An event names no topic id, and may come from a topic that has been deleted since.
    for (const { id } of checker.logs.filter(({ id }) => id.topic === topic && id.partition === batch[0]?.partition)) {
      for (const { offset, key, value } of batch)
        ledger.process(id, { offset, key: bytesOf(key), value: bytesOf(value) });
    }
  }

  const setAside = new Set<string>();
  checker.stepObservers.push((log, before) => {
    if (log.id.topic !== lettersTopic) return;
    for (const { headers } of log.between(before.hw, log.head.hw).flatMap(recordsIn)) {
      const origin = (name: string) =>
        textOf(headers.find(({ key }) => key === `cairnlog.dead-letter.${name}`)?.value ?? null);
      setAside.add(`${origin("partition")} ${origin("offset")}`);
      cluster.count("dead letter");
    }
  });
  ledger.isSetAside = (log, offset) => setAside.has(`${log.id.partition} ${offset}`);
  if (deadLetterTopic) {
    cluster.invoke("api", (ctx) => createTopic(ctx, { name: lettersTopic })).catch(() => {});
  }

  // A slow stream hands over many changes at once, which keeps a seed cheap.
  const slowly = { ...delivery, delayMs: () => delivery.delayMs() + random.below(1_000) };
  const rig = pushRig(cluster, slowly, { ...settings, deadLetterTopic }, handler);
  rig.pumpChanges();
  rig.pumpSweeps();
  return {
    async advance() {},
    stop() {
      rig.attached = false;
      return cluster.invoke("api", (ctx) => withdraw(ctx, rig.consumer)).catch(() => {});
    },
  };
}
