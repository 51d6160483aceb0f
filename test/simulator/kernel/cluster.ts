import { LogError } from "../../../shared/errors.ts";
import { createCaches } from "../../../shared/ports/caches.ts";
import type { Context } from "../../../shared/ports/context.ts";
import type { LogFields, Task } from "../../../shared/ports/services.ts";
import { GroupRefusal } from "../../../shared/protocol/groups/classic/state.ts";
import { StoreError } from "../../../shared/store-error.ts";
import { defaultTuning, type Tuning } from "../../../shared/tuning.ts";
import { MemoryObjects, type MemoryObjectsOptions } from "../../support/memory-objects.ts";
import { MemoryQueue } from "../../support/memory-queue.ts";
import { MemoryTable, type MemoryTableOptions } from "../../support/memory-table.ts";
import type { Call, Fate } from "./call.ts";
import { Instance, Invocation } from "./invocation.ts";
import { contextOf } from "./ports.ts";
import { RandomSource } from "./random-source.ts";
import { Scheduler, startOfTime } from "./scheduler.ts";

const defaults = {
  seed: 0,
  brokers: 3,
  tuning: {} as Partial<Tuning>,
  stores: {} as MemoryTableOptions & MemoryObjectsOptions,
  /** The follower role runs in its caller's process. */
  direct: true,
  /** From sending a call to its effect and its reply. */
  latencyMs: (_call: Call): number => 1,
  coldStartMs: (): number => 0,
  /** How far a new instance's clock is off. */
  skewMs: (): number => 0,
  /** Invocations beyond this many at once are throttled. */
  concurrencyMax: Number.POSITIVE_INFINITY,
  /** A function still running after this long is killed. */
  lifetimeMs: Number.POSITIVE_INFINITY,
  /** Instances are used again. As in Lambda, work left unawaited then stands still until the next invocation. */
  warm: false,
  trace: undefined as ((line: string) => void) | undefined,
};

export type ClusterOptions = typeof defaults;

export type Work<T> = (ctx: Context, invocation: Invocation) => Promise<T>;

/** Decides a call's fate, or leaves it to the next rule. */
export type Rule = (call: Call) => Fate | undefined;

const runMsMax = 7 * 24 * 3_600_000;

/** The stores and the functions of one deployment, in virtual time. Nothing runs in the background without pumps. */
export class Cluster {
  readonly options: ClusterOptions;
  readonly tuning: Tuning;
  readonly scheduler = new Scheduler();
  readonly random: RandomSource;
  readonly table: MemoryTable;
  readonly stores = new Map<number, MemoryObjects>();
  readonly queue = new MemoryQueue();
  /** Brokers whose store refuses every call. */
  readonly down = new Set<number>();
  readonly rules = new Set<Rule>();
  /** Told of each call as it takes effect, with its result. */
  readonly callObservers: ((call: Call, result: unknown) => void)[] = [];
  /** Told of each object that a fault destroys or corrupts. */
  readonly damageObservers: ((broker: number, key: string) => void)[] = [];
  /** The last value of each metric. */
  readonly metrics = new Map<string, number>();
  /** How often each rare event has happened. */
  readonly events = new Map<string, number>();
  readonly trace: ((line: string) => void) | undefined;
  onTask: (task: Task) => void = () => {};
  /** Invocations in progress. */
  running = 0;
  readonly #idle = new Map<string, Instance[]>();
  #invocationsMade = 0;

  constructor(options: Partial<ClusterOptions> = {}) {
    this.options = { ...defaults, ...options };
    const { seed, brokers, tuning, stores, trace } = this.options;
    this.tuning = { ...defaultTuning, ...tuning };
    this.random = new RandomSource(seed);
    this.table = new MemoryTable(stores);
    for (let id = 1; id <= brokers; id++) this.stores.set(id, new MemoryObjects(stores));
    this.trace = trace && ((line) => trace(`${(this.now - startOfTime).toFixed(0).padStart(7)} ${line}`));
  }

  /** True time, which no function can read. */
  get now(): number {
    return this.scheduler.now;
  }

  sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => this.scheduler.after(delayMs, resolve));
  }

  /** Lets time pass until `work` settles. Only a test's own code calls this, never code that the cluster runs. */
  run<T>(work: Promise<T>, limitMs = runMsMax): Promise<T> {
    return this.scheduler.run(work, limitMs);
  }

  runFor(durationMs: number): Promise<void> {
    return this.run(this.sleep(durationMs), durationMs);
  }

  /** Invokes a function and lets time pass until it returns. */
  call<T>(work: Work<T>): Promise<T> {
    return this.run(this.invoke("api", work));
  }

  /** Leaves `work` to itself. If it rejects, the run fails. */
  spawn(work: Promise<unknown>): void {
    work.catch((error) => this.scheduler.abort(error));
  }

  /**
   * Starts a function. It rejects with what the function throws, or with a `StoreError` if it was throttled or died.
   * Any error but a `LogError` or a `StoreError` is a bug, and fails the run.
   */
  invoke<T>(role: string, work: Work<T>, parent?: Invocation): Promise<T> {
    if (this.running >= this.options.concurrencyMax) {
      this.count("throttled function");
      return Promise.reject(new StoreError("throttled", "Too many functions are running"));
    }
    this.running++;
    const warm = this.#takeIdle(role);
    const instance = warm ?? new Instance(this.scheduler, createCaches(), this.options.skewMs());
    return new Promise((resolve, reject) => {
      let ended = false;
      const end = (answer: () => void) => {
        if (ended) return;
        ended = true;
        this.running--;
        if (this.options.warm && !instance.dead) this.#putIdle(role, instance);
        answer();
      };
      const fail = (error: unknown) => {
        if (error instanceof LogError || error instanceof GroupRefusal || error instanceof StoreError)
          end(() => reject(error));
        else this.scheduler.abort(error);
      };
      const invocation = new Invocation(this.scheduler, instance, { id: this.nextInvocationId(), role, parent }, fail);
      if (Number.isFinite(this.options.lifetimeMs)) {
        this.scheduler.after(this.options.lifetimeMs, () => (ended ? invocation.expire() : invocation.kill()));
      }
      const begin = () =>
        work(contextOf(this, invocation), invocation).then((value) => end(() => resolve(value)), fail);
      this.scheduler.after(warm ? 0 : this.options.coldStartMs(), () => invocation.resume(begin));
    });
  }

  nextInvocationId(): number {
    return ++this.#invocationsMade;
  }

  fateOf(call: Call): Fate | undefined {
    for (const rule of this.rules) {
      const fate = rule(call);
      if (fate) return fate;
    }
    return call.broker !== undefined && this.down.has(call.broker) ? { kind: "fail", failure: "refused" } : undefined;
  }

  objectsOf(broker: number): Map<string, Uint8Array> {
    const store = this.stores.get(broker);
    if (!store) throw new RangeError(`There is no broker ${broker}`);
    return store.objects;
  }

  /** Loses an object behind the protocol's back. */
  destroy(broker: number, key: string): void {
    this.trace?.(`fault: broker ${broker} loses ${key}`);
    this.objectsOf(broker).delete(key);
    for (const observe of this.damageObservers) observe(broker, key);
  }

  wipe(broker: number): void {
    for (const key of [...this.objectsOf(broker).keys()]) this.destroy(broker, key);
  }

  /** Flips a bit of an object, by default in its last byte. */
  corrupt(broker: number, key: string, position = -1): void {
    const bytes = Uint8Array.from(this.objectsOf(broker).get(key) ?? []);
    if (bytes.length === 0) return;
    this.trace?.(`fault: broker ${broker} corrupts byte ${position} of ${key}`);
    const at = position < 0 ? bytes.length + position : position;
    bytes[at] = (bytes[at] ?? 0) ^ 1;
    this.objectsOf(broker).set(key, bytes);
    for (const observe of this.damageObservers) observe(broker, key);
  }

  /** Background work logs its bugs instead of throwing them. */
  log(caller: Invocation, message: string, fields: LogFields = {}): void {
    this.trace?.(`${caller.name} logs: ${message} ${JSON.stringify(fields)}`);
    if (fields.bug) this.scheduler.abort(new Error(`${message}: ${fields.cause}`));
  }

  count(event: string): void {
    this.events.set(event, (this.events.get(event) ?? 0) + 1);
  }

  #takeIdle(role: string): Instance | undefined {
    const idle = this.#idle.get(role);
    const instance = idle?.length ? idle.splice(this.random.below(idle.length), 1)[0] : undefined;
    if (!instance || instance.dead) return undefined;
    instance.thaw();
    return instance;
  }

  #putIdle(role: string, instance: Instance): void {
    instance.stall();
    const idle = this.#idle.get(role);
    if (idle) idle.push(instance);
    else this.#idle.set(role, [instance]);
  }
}
