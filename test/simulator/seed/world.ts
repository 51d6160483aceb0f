import { LogError } from "../../../shared/errors.ts";
import { StoreError } from "../../../shared/store-error.ts";
import { Checker } from "../check/checker.ts";
import { watchGarbage } from "../check/garbage.ts";
import type { History } from "../check/history.ts";
import { Restraint } from "../check/restraint.ts";
import type { TrueLog } from "../check/true-log.ts";
import { Cluster, type Work } from "../kernel/cluster.ts";
import { LongLived } from "../kernel/long-lived.ts";
import type { Delivery } from "../kernel/pumps.ts";
import { RandomSource } from "../kernel/random-source.ts";
import { lifetimeMs, type Plan, windowSlackMs } from "./plan.ts";

export const topicName = "t";

/** What the actors of one seed share. */
export class World {
  readonly plan: Plan;
  readonly cluster: Cluster;
  readonly random: RandomSource;
  readonly checker: Checker;
  readonly restraint: Restraint;
  readonly findGarbage: () => string | undefined;
  readonly history: History = { sends: [], polls: [], outputs: new Set() };
  readonly delivery: Delivery;
  /** Faults are being injected, and clients are starting new requests. */
  hasFaults = false;
  /** Produces and fetches begun. */
  operations = 0;
  /** Clients start nothing before this time. */
  lullUntil = 0;
  readonly #processes: LongLived[] = [];
  readonly #actors = new Set<Promise<unknown>>();

  constructor(seed: number, plan: Plan, trace?: (line: string) => void) {
    const random = new RandomSource(~seed);
    this.plan = plan;
    this.random = random;
    this.cluster = new Cluster({
      seed,
      brokers: plan.brokers,
      tuning: plan.tuning,
      stores: plan.stores,
      direct: plan.direct,
      concurrencyMax: plan.concurrencyMax,
      latencyMs: ({ service }) => 1 + random.fraction() ** 2 * plan.latencyMsMax * (service === "objects" ? 2 : 1),
      coldStartMs: () => random.below(20),
      skewMs: () => random.between(-plan.skewMs, plan.skewMs),
      lifetimeMs,
      warm: true,
      trace,
    });
    this.checker = new Checker(this.cluster, { windowSlackMs });
    this.restraint = new Restraint(this.cluster, this.checker, plan);
    this.findGarbage = watchGarbage(this.cluster, this.checker);
    this.delivery = {
      delayMs: () => random.between(100, this.hasFaults ? plan.eventDelayMsMax : 300),
      copies: () => (this.hasFaults && random.chance(plan.eventFaultRate) ? this.#eventMishap() : 1),
    };
  }

  /** The partitions of the workload's topic that exist now. */
  get logs(): TrueLog[] {
    return this.checker.logs.filter(
      (log) =>
        log.id.topic === topicName && !log.deleted && log.id.partition < this.checker.topicOf(log).partitionCount,
    );
  }

  /** One of the long-lived processes. One that has died is replaced. */
  anyProcess(): LongLived {
    const at = this.random.below(this.plan.processes.length);
    const known = this.#processes[at];
    const process =
      known && !known.isDead ? known : new LongLived(this.cluster, this.plan.processes[at] ?? { windowMs: 0 });
    this.#processes[at] = process;
    return process;
  }

  /** Where a client's next request goes: to a long-lived process, or if undefined to a function. */
  pickHost(): LongLived | undefined {
    return this.random.chance(this.plan.processShare) ? this.anyProcess() : undefined;
  }

  /** Calls a function, or else `process`, as a client does, and takes failure for an answer. */
  ask<T>(work: Work<T>, process?: LongLived): Promise<T | LogError | StoreError> {
    const answer = process ? process.invoke(work) : this.cluster.invoke("api", work);
    return answer.catch((error: LogError | StoreError) => error);
  }

  /** Starts an actor that the healing will wait for. */
  act(actor: Promise<unknown>): void {
    this.#actors.add(actor);
    this.cluster.spawn(actor.then(() => this.#actors.delete(actor)));
  }

  async actorsDone(): Promise<void> {
    while (this.#actors.size > 0) await Promise.all(this.#actors);
  }

  #eventMishap(): number {
    const copies = this.random.pick([0, 2]);
    this.cluster.count(copies === 0 ? "lost event" : "repeated event");
    return copies;
  }
}

export const isFailure = (answer: unknown): answer is LogError | StoreError =>
  answer instanceof LogError || answer instanceof StoreError;
