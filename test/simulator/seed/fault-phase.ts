import { packsFolder } from "../../../shared/store/objects/object-keys.ts";
import { type Call, type Fate, isAppend } from "../kernel/call.ts";
import type { Invocation } from "../kernel/invocation.ts";
import { longLivedRole } from "../kernel/long-lived.ts";
import type { Clients } from "../workload.ts";
import { clusterFaultsOf, makeTopic } from "./cluster-faults.ts";
import { IdempotentProducer } from "./idempotent-producer.ts";
import { holdMsMax } from "./plan.ts";
import type { Producers } from "./producers.ts";
import { Reader } from "./readers.ts";
import type { World } from "./world.ts";

const targetedDelaysMax = 2;

/** The first part of a run: clients at work among faults, until they have made enough requests. */
export class FaultPhase {
  readonly #world: World;
  readonly #producers: Producers;
  readonly #clusterFaults: ReturnType<typeof clusterFaultsOf>;
  readonly #callsSeen = new Map<string, number>();
  #targetedDelays = 0;

  constructor(world: World, producers: Producers) {
    this.#world = world;
    this.#producers = producers;
    this.#clusterFaults = clusterFaultsOf(world, producers);
  }

  async run(more: readonly Clients[]): Promise<void> {
    const world = this.#world;
    const { cluster, plan } = world;
    const rule = (call: Call) => (world.hasFaults ? (this.#callFault(call) ?? this.#targetedDelay(call)) : undefined);
    cluster.rules.add(rule);
    world.hasFaults = true;
    for (let producer = 0; producer < plan.producers; producer++) {
      world.act(this.#client((log) => this.#producers.sendAtRandom(producer, log)));
    }
    for (let count = 0; count < plan.idempotentProducers; count++) {
      let producer: IdempotentProducer | undefined;
      world.act(
        this.#client((log) => {
          if (!producer || producer.log.deleted || world.random.chance(0.2)) {
            producer = new IdempotentProducer(world, this.#producers, log);
          }
          return producer.send(world.random.spread(1, 8));
        }),
      );
    }
    for (let count = 0; count < plan.readers; count++) {
      let reader: Reader | undefined;
      world.act(
        this.#client((log) => {
          if (!reader || reader.log.deleted) reader = new Reader(world, log);
          return reader.pollAtRandom();
        }),
      );
    }
    for (const operate of more.flatMap(({ operations }) => operations))
      world.act(this.#client(operate, plan.thinkMsMax / 8));
    await world.actorsDone();
    cluster.rules.delete(rule);
  }

  async #client(
    operate: (log: World["logs"][number]) => Promise<unknown>,
    thinkMsMax = this.#world.plan.thinkMsMax,
  ): Promise<void> {
    const world = this.#world;
    const { cluster, random, plan } = world;
    while (world.operations < plan.operationsMin) {
      await cluster.sleep(Math.max(0, world.lullUntil - cluster.now) + random.below(thinkMsMax));
      if (world.lullUntil > cluster.now) continue;
      if (random.chance(plan.clusterFaultRate)) world.act(this.#clusterFault());
      const log = random.pick(world.logs);
      await (log ? operate(log) : cluster.sleep(1_000).then(() => makeTopic(world)));
    }
    world.hasFaults = false;
  }

  async #clusterFault(victim?: Invocation): Promise<void> {
    const { random, plan, logs, cluster, hasFaults } = this.#world;
    const name = random.weighted(plan.clusterFaults);
    if (!hasFaults || logs.length === 0) return;
    cluster.trace?.(`cluster fault: ${name}`);
    await this.#clusterFaults[name](random.pick(logs), victim);
  }

  /** Blind bad luck, for any call. */
  #callFault(call: Call): Fate | undefined {
    const { cluster, random, plan } = this.#world;
    if (!random.chance(plan.callFaultRate)) return undefined;
    const fault = random.weighted(plan.callFaults);
    const until = () => cluster.sleep(random.spread(10, holdMsMax / 2));
    if (fault === "refuse")
      return { kind: "fail", failure: random.pick(["refused", "unknown", "unreachable", "local"] as const) };
    if (fault === "throttle") return this.#counted("throttled call", { kind: "fail", failure: "throttled" });
    if (fault === "loseReply") return this.#counted("lost reply", { kind: "loseReply" });
    if (fault === "kill") return this.#counted("killed function", { kind: "kill", sent: random.chance(0.5) });
    if (fault === "stall") return { kind: random.pick(["delay", "delayReply"] as const), until: until() };
    return this.#hold(call, fault === "landLate" && call.writes, until());
  }

  /**
   * Holds a call back while a few cluster faults overtake it, which is the shape of nearly every race in the protocol.
   * The rarer its kind of call has been, the likelier it is to be chosen.
   */
  #targetedDelay(call: Call): Fate | undefined {
    const world = this.#world;
    const { cluster, random, plan } = world;
    if (this.#targetedDelays >= targetedDelaysMax || !random.chance(plan.targetedDelayRate * 4)) return undefined;
    const kind = kindOf(call);
    const seen = (this.#callsSeen.get(kind) ?? 0) + 1;
    this.#callsSeen.set(kind, seen);
    if (!random.chance(appealOf(call) / seen)) return undefined;

    const overtake = async () => {
      // The first cluster fault must not begin inside the call that it is to overtake.
      await cluster.sleep(0);
      for (let count = random.between(1, 4); count > 0; count--) await this.#clusterFault(call.caller);
    };
    const overtaken = overtake();
    const until = Promise.race([overtaken, cluster.sleep(holdMsMax)]);
    this.#targetedDelays++;
    world.act(overtaken);
    world.act(until.then(() => this.#targetedDelays--));
    return this.#hold(call, call.writes && random.chance(0.3), until);
  }

  #hold({ caller }: Call, landsLate: boolean, until: Promise<unknown>): Fate {
    if (landsLate) return this.#counted("late landing", { kind: "landLate", until });
    // A long-lived process would fall further behind with each stop of its clock.
    const stopClock = caller.role !== longLivedRole && this.#world.random.chance(0.6);
    return this.#counted("frozen function", { kind: "freeze", until, stopClock });
  }

  #counted(event: string, fate: Fate): Fate {
    this.#world.cluster.count(event);
    return fate;
  }
}

function kindOf({ service, op, key, sk, edits }: Call): string {
  if (service === "objects") return `${op} ${key.includes("/active/")} ${key.startsWith(packsFolder)}`;
  return sk === "head" ? `${op} head ${edits?.length}` : `${op} ${key[0]}`;
}

function appealOf(call: Call): number {
  if (call.sk === "head") return isAppend(call) ? 1 : call.writes ? 0.5 : 0.1;
  return call.writes || call.op === "list" ? 0.2 : 0.1;
}
