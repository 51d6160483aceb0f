import { isCompacted } from "../../shared/protocol/topic.ts";
import { groupWorkload } from "../groups/workload.ts";
import { checkHistory } from "./check/anomalies.ts";
import { checkFate } from "./check/answers.ts";
import { every, startPumps, sweepAsFormat1 } from "./kernel/pumps.ts";
import { RandomSource } from "./kernel/random-source.ts";
import { startClassicGroup } from "./seed/classic-group.ts";
import { makeTopic } from "./seed/cluster-faults.ts";
import { FaultPhase } from "./seed/fault-phase.ts";
import { countMilestones } from "./seed/milestones.ts";
import { type Plan, planOf } from "./seed/plan.ts";
import { Producers } from "./seed/producers.ts";
import { exercise, heal, readToEnd, rest } from "./seed/recovery.ts";
import { hangOneReplica } from "./seed/stall.ts";
import { startTransactions } from "./seed/transactions/workload.ts";
import { isFailure, World } from "./seed/world.ts";
import type { Stage, Workload } from "./workload.ts";

export type SeedOptions = Readonly<{
  trace?: (line: string) => void;
  /** Changes the plan that the seed drew. */
  adjust?: (plan: Plan) => Plan;
}>;

export type SeedResult = Readonly<{
  seed: number;
  operations: number;
  calls: number;
  events: ReadonlyMap<string, number>;
  failure?: unknown;
}>;

/** Further clients, and the share of seeds that each takes part in. */
const workloads: readonly Readonly<{ start: Workload; share: number }>[] = [{ start: groupWorkload, share: 0.1 }];

const runMsMax = 2 * 3_600_000;

export const planOfSeed = (seed: number): Plan => planOf(new RandomSource(seed + 0.5e9));

/** Runs one seed from start to end. The same seed gives the same run. */
export async function simulate(
  seed: number,
  { trace, adjust = (plan) => plan }: SeedOptions = {},
): Promise<SeedResult> {
  const plan = adjust(planOfSeed(seed));
  trace?.(`plan ${JSON.stringify(plan)}`);
  const world = new World(seed, plan, trace);
  const { cluster } = world;
  let calls = 0;
  cluster.callObservers.push(() => calls++);
  const abort = (error: unknown) => cluster.scheduler.abort(new Error("Unhandled rejection", { cause: error }));
  process.on("unhandledRejection", abort);
  const failure = await cluster.run(live(world), runMsMax).catch((error: unknown) => error);
  // Node reports the last unhandled rejections only now.
  await new Promise(setImmediate);
  process.off("unhandledRejection", abort);
  return {
    seed,
    operations: world.operations,
    calls,
    events: cluster.events,
    failure: failure ?? cluster.scheduler.failure,
  };
}

async function live(world: World): Promise<void> {
  const { cluster, checker, delivery, random, history, plan } = world;
  countMilestones(cluster, checker);
  // Only a log that an earlier release has swept waits with format 2.
  if (plan.startsInFormat1) await world.ask(sweepAsFormat1);
  startPumps(cluster, delivery, (work) => world.pickHost()?.invoke(work) ?? cluster.invoke("worker", work));
  every(cluster, cluster.tuning.idempotenceWindowMs, () => cluster.table.expire(cluster.now));
  const topic = await makeTopic(world);
  if (isFailure(topic)) throw topic;

  const producers = new Producers(world);
  const clients = [
    ...(plan.transactions ? [await startTransactions(world, producers, plan.transactions)] : []),
    ...(plan.hasClassicGroup ? [startClassicGroup(world)] : []),
  ];
  const faultPhase = new FaultPhase(world, producers).run(clients);
  const stage: Stage = { cluster, checker, topics: [topic], delivery, hasFaults: () => world.hasFaults };
  const others = workloads.filter(({ share }) => random.chance(share)).map(({ start }) => start(stage));
  await faultPhase;

  await heal(world);
  await exercise(world, producers);
  for (const each of clients) await each.finish();
  if (others.length === 0 && random.chance(0.3)) {
    await hangOneReplica(world, producers);
    await heal(world);
  }
  await readToEnd(world);
  for (const other of others) await other.finish();
  await rest(world);

  for (const send of history.sends) checkFate(send);
  for (const log of checker.logs) checkHistory(history, log, isCompacted(checker.topicOf(log).config));
}
