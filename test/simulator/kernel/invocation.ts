import type { Clock } from "../../../shared/clock.ts";
import type { Caches } from "../../../shared/ports/caches.ts";
import { StoreError } from "../../../shared/store-error.ts";
import type { Scheduler } from "./scheduler.ts";

/** What the caller of a function sees when it is killed or runs out of time. */
export class FunctionDied extends StoreError {
  constructor(name: string) {
    super("unknown", `${name} died`);
  }
}

/** A function's process. Its memory and its clock outlive one invocation, and so does work left unawaited. */
export class Instance {
  readonly caches: Caches;
  skewMs: number;
  dead = false;
  readonly #scheduler: Scheduler;
  #stalls = 0;
  #held: (() => void)[] = [];

  constructor(scheduler: Scheduler, caches: Caches, skewMs: number) {
    this.#scheduler = scheduler;
    this.caches = caches;
    this.skewMs = skewMs;
  }

  stall(): void {
    this.#stalls++;
  }

  thaw(): void {
    if (--this.#stalls > 0) return;
    for (const step of this.#held.splice(0)) this.#scheduler.after(0, () => this.run(step));
  }

  run(step: () => void): void {
    if (this.dead) return;
    if (this.#stalls > 0) this.#held.push(step);
    else step();
  }
}

/** One run of a function. */
export class Invocation {
  readonly id: number;
  readonly role: string;
  /** The invocation that called this one and is waiting for it. */
  readonly parent: Invocation | undefined;
  readonly instance: Instance;
  readonly clock: Clock;
  readonly #scheduler: Scheduler;
  readonly #onDeath: (error: FunctionDied) => void;
  #stoppedMs = 0;
  #expired = false;

  constructor(
    scheduler: Scheduler,
    instance: Instance,
    identity: Readonly<{ id: number; role: string; parent: Invocation | undefined }>,
    onDeath: (error: FunctionDied) => void,
  ) {
    this.id = identity.id;
    this.role = identity.role;
    this.parent = identity.parent;
    this.instance = instance;
    this.#scheduler = scheduler;
    this.#onDeath = onDeath;
    this.clock = {
      now: () => Math.floor(scheduler.now - this.#stoppedMs + instance.skewMs),
      after: (delayMs, fire) => this.#after(delayMs, fire),
    };
  }

  get name(): string {
    return `${this.role}#${this.id}`;
  }

  /** Runs a step of this function's code: now, once it has thawed, or never if it is dead. */
  resume(step: () => void): void {
    this.instance.run(() => this.#expired || step());
  }

  freeze(until: Promise<unknown>, stopClock: boolean): void {
    const frozenAt = this.#scheduler.now;
    const stoppedBeforeMs = this.#stoppedMs;
    this.instance.stall();
    until.then(() => {
      if (stopClock) this.#stoppedMs = stoppedBeforeMs + this.#scheduler.now - frozenAt;
      this.instance.thaw();
    });
  }

  kill(): void {
    this.instance.dead = true;
    this.#onDeath(new FunctionDied(this.name));
  }

  /** Ends whatever it left unawaited. */
  expire(): void {
    this.#expired = true;
  }

  #after(delayMs: number, fire: () => void): () => void {
    let cancelled = false;
    let stoppedMs = this.#stoppedMs;
    const ring = () => {
      if (cancelled) return;
      const missedMs = this.#stoppedMs - stoppedMs;
      stoppedMs = this.#stoppedMs;
      if (missedMs > 0) timer = this.#scheduler.after(missedMs, () => this.resume(ring));
      else fire();
    };
    let timer = this.#scheduler.after(delayMs, () => this.resume(ring));
    return () => {
      cancelled = true;
      timer.fire = undefined;
    };
  }
}
