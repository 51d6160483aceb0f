import { createTopic, deleteTopic } from "../../../../engine/admin/topics.ts";
import { settleGroup } from "../../../../engine/groups/settle.ts";
import type { Cursor } from "../../../../shared/protocol/groups/cursor.ts";
import { lastStableOffset } from "../../../../shared/protocol/stability.ts";
import type { Transaction } from "../../../../shared/protocol/transaction.ts";
import { cursorKey } from "../../../../shared/store/table/cursors.ts";
import { decodeGroup, groupKey } from "../../../../shared/store/table/groups.ts";
import { describeHead } from "../../check/head-rules.ts";
import { nameOf } from "../../check/transaction-rules.ts";
import type { TrueLog } from "../../check/true-log.ts";
import { Violation } from "../../check/violation.ts";
import type { Clients } from "../../workload.ts";
import type { Producers } from "../producers.ts";
import { readDamaged, waitOut } from "../recovery.ts";
import { isFailure, type World } from "../world.ts";
import { startKafkaProcessors } from "./kafka-processors.ts";
import { sendWhole, startRequestProcessors } from "./one-request.ts";
import { startPushProcessor } from "./push-processor.ts";
import { inputTopic, processorGroup, Scene } from "./scene.ts";

const starters = { kafka: startKafkaProcessors, request: startRequestProcessors, push: startPushProcessor };

/** Offsets in a partition of the input. More would only cost time. */
const backlogMax = 12;
/** A lost stream event leaves a transaction that has lost its marker to the next scrub. */
const endingScrubsMax = 3;
/** Longer than a dead member's session or a dead run's lease, with clock skew and a few sweeps. */
const catchUpMsMax = 400_000;

/** One client feeds the input in one-request transactions, and processors of one of the three kinds consume it. */
export async function startTransactions(
  world: World,
  producers: Producers,
  way: keyof typeof starters,
): Promise<Clients> {
  const { cluster, checker, random } = world;
  const partitions = random.pick([1, 1, 2]);
  const created = await world.ask((ctx) =>
    createTopic(ctx, { name: inputTopic, partitions, replicationFactor: 3, config: { "min.insync.replicas": 1 } }),
  );
  if (isFailure(created)) throw created;
  const scene = new Scene(world, producers);
  const processors = starters[way](scene);

  function feed(): Promise<void> {
    if (scene.inputLogs.every((log) => log.head.hw - offsetIn(log) > backlogMax)) return cluster.sleep(500);
    const fed = Array.from({ length: random.between(2, 6) }, () => random.pick(scene.inputLogs));
    return sendWhole(scene, scene.begin([], fed));
  }

  function offsetIn(log: TrueLog): number {
    const group = cluster.table.get(groupKey(processorGroup));
    const cursor = group && (cluster.table.get(cursorKey(decodeGroup(group), log.id)) as Partial<Cursor> | undefined);
    return cursor?.committed?.offset ?? 0;
  }

  /** An input that has lost every copy can take no marker, so an operator gives the topic up. */
  async function dropLostInput(): Promise<void> {
    const isLost = (log: TrueLog) => !log.deleted && !checker.replicas.hasIntactCompleteReplica(log);
    while (scene.inputLogs.some(isLost))
      await world.ask((ctx) => deleteTopic(ctx, inputTopic)).then(() => cluster.sleep(100));
  }

  const liveInputs = () => scene.inputLogs.filter((log) => !log.deleted);

  function findHanging(): string | undefined {
    for (const { pk, sk, state, pending } of cluster.table.items()) {
      const transaction = sk === "transaction" ? (state as Transaction) : undefined;
      if (transaction && transaction.state !== "idle") return `${nameOf(transaction)} is still ${transaction.state}`;
      if (pending && pk.startsWith("cursors#")) return `an offset is still pending: ${JSON.stringify(pending)}`;
    }
    const held = checker.logs.find(({ deleted, head }) => !deleted && lastStableOffset(head) < head.hw);
    return held && `${held.name} still holds its readers up: ${describeHead(held.head)}`;
  }

  /** With no help from any client. */
  const allEnd = () => waitOut(world, endingScrubsMax, "hanging transaction", findHanging);

  async function catchUp(): Promise<void> {
    const giveUpAt = cluster.now + catchUpMsMax;
    for (let pauseMs = 100; ; pauseMs = Math.min(10_000, 2 * pauseMs)) {
      const lagging = liveInputs().find((log) => offsetIn(log) < log.head.hw);
      if (!lagging) return;
      if (cluster.now > giveUpAt) {
        throw new Violation("lag", `the group stays at ${offsetIn(lagging)} of ${lagging.head.hw} in ${lagging.name}`);
      }
      await processors.advance();
      await cluster.sleep(pauseMs);
    }
  }

  // So that the processors have work even if the faults let no more in.
  await sendWhole(
    scene,
    scene.begin(
      [],
      Array.from({ length: backlogMax }, () => random.pick(scene.inputLogs)),
    ),
  );

  return {
    operations: [feed, ...processors.operations],
    async finish() {
      await dropLostInput();
      await allEnd();
      await catchUp();
      await processors.stop();
      await world.actorsDone();
      await allEnd();
      await world.ask((ctx) => settleGroup(ctx, processorGroup));
      await readDamaged(world, "read_committed");
      scene.outputs.check(new Map(liveInputs().map((log) => [log, offsetIn(log)])));
    },
  };
}
