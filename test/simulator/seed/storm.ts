import { type Call, type Fate, isAppend } from "../kernel/call.ts";
import type { Invocation } from "../kernel/invocation.ts";
import { holdMsMax, operationsMin } from "./plan.ts";
import type { Producers } from "./producers.ts";
import { Reader } from "./readers.ts";
import { makeTopic, upsetsOf } from "./upsets.ts";
import type { World } from "./world.ts";

const ambushesAtOnceMax = 2;

/** The first part of a run: clients at work among faults, until they have made enough requests. */
export class Storm {
  readonly #world: World;
  readonly #producers: Producers;
  readonly #upsets: ReturnType<typeof upsetsOf>;
  readonly #callsSeen = new Map<string, number>();
  #ambushes = 0;

  constructor(world: World, producers: Producers) {
    this.#world = world;
    this.#producers = producers;
    this.#upsets = upsetsOf(world, producers);
  }

  async run(): Promise<void> {
    const world = this.#world;
    const { cluster, plan } = world;
    const rule = (call: Call) => (world.stormy ? (this.#mishap(call) ?? this.#ambush(call)) : undefined);
    cluster.rules.add(rule);
    world.stormy = true;
    for (let producer = 0; producer < plan.producers; producer++) {
      world.act(this.#client((log) => this.#producers.send(producer, log, this.#producers.pickAcks())));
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
    await world.actorsDone();
    cluster.rules.delete(rule);
  }

  async #client(operate: (log: World["logs"][number]) => Promise<unknown>): Promise<void> {
    const world = this.#world;
    const { cluster, dice, plan } = world;
    while (world.operations < operationsMin) {
      await cluster.sleep(Math.max(0, world.lullUntil - cluster.now) + dice.below(plan.thinkMsMax));
      if (world.lullUntil > cluster.now) continue;
      if (dice.chance(plan.upsetRate)) world.act(this.#upset());
      const log = dice.pick(world.logs);
      await (log ? operate(log) : cluster.sleep(1_000).then(() => makeTopic(world)));
    }
    world.stormy = false;
  }

  async #upset(victim?: Invocation): Promise<void> {
    const { dice, plan, logs, cluster, stormy } = this.#world;
    const name = dice.weighted(plan.upsets);
    if (!stormy || logs.length === 0) return;
    cluster.trace?.(`upset: ${name}`);
    await this.#upsets[name](dice.pick(logs), victim);
  }

  /** Blind bad luck, for any call. */
  #mishap(call: Call): Fate | undefined {
    const { cluster, dice, plan } = this.#world;
    if (!dice.chance(plan.mishapRate)) return undefined;
    const mishap = dice.weighted(plan.mishaps);
    const until = () => cluster.sleep(dice.spread(10, holdMsMax / 2));
    if (mishap === "refuse")
      return { kind: "fail", failure: dice.pick(["refused", "unknown", "unreachable", "local"] as const) };
    if (mishap === "throttle") return this.#counted("throttled call", { kind: "fail", failure: "throttled" });
    if (mishap === "loseReply") return this.#counted("lost reply", { kind: "loseReply" });
    if (mishap === "kill") return this.#counted("killed function", { kind: "kill", sent: dice.chance(0.5) });
    if (mishap === "stall") return { kind: dice.pick(["delay", "delayReply"] as const), until: until() };
    return this.#hold(mishap === "landLate" && call.writes, until());
  }

  /**
   * Holds a call back while a few upsets overtake it, which is the shape of nearly every race in the protocol. The
   * rarer its kind of call has been, the likelier it is to be chosen.
   */
  #ambush(call: Call): Fate | undefined {
    const world = this.#world;
    const { cluster, dice, plan } = world;
    if (this.#ambushes >= ambushesAtOnceMax || !dice.chance(plan.ambushRate * 4)) return undefined;
    const kind = kindOf(call);
    const seen = (this.#callsSeen.get(kind) ?? 0) + 1;
    this.#callsSeen.set(kind, seen);
    if (!dice.chance(appealOf(call) / seen)) return undefined;

    const overtake = async () => {
      // The first upset must not begin inside the call that it is to overtake.
      await cluster.sleep(0);
      for (let count = dice.between(1, 4); count > 0; count--) await this.#upset(call.caller);
    };
    const overtaken = overtake();
    const until = Promise.race([overtaken, cluster.sleep(holdMsMax)]);
    this.#ambushes++;
    world.act(overtaken);
    world.act(until.then(() => this.#ambushes--));
    return this.#hold(call.writes && dice.chance(0.3), until);
  }

  #hold(landsLate: boolean, until: Promise<unknown>): Fate {
    if (landsLate) return this.#counted("late landing", { kind: "landLate", until });
    return this.#counted("frozen function", { kind: "freeze", until, stopClock: this.#world.dice.chance(0.6) });
  }

  #counted(event: string, fate: Fate): Fate {
    this.#world.cluster.count(event);
    return fate;
  }
}

function kindOf({ service, op, key, sk, edits }: Call): string {
  if (service === "objects") return `${op} ${key.includes("/active/")}`;
  return sk === "head" ? `${op} head ${edits?.length}` : `${op} ${key[0]}`;
}

function appealOf(call: Call): number {
  if (call.sk === "head") return isAppend(call) ? 1 : call.writes ? 0.5 : 0.1;
  return call.writes || call.op === "list" ? 0.2 : 0.1;
}
