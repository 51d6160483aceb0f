import type { Clock } from "./clock.ts";

export const timedOut = Symbol("timedOut");

/** A time that does not come. */
export const never = Number.POSITIVE_INFINITY;

export function sleep(clock: Clock, delayMs: number): Promise<void> {
  return new Promise((resolve) => clock.after(delayMs, resolve));
}

/** Stops waiting for `work` after `waitMs`. The work itself goes on, and may still take effect. */
export function within<T>(clock: Clock, waitMs: number, work: Promise<T>): Promise<T | typeof timedOut> {
  return new Promise((resolve, reject) => {
    const cancel = clock.after(Math.max(0, waitMs), () => resolve(timedOut));
    work.then(
      (value) => {
        cancel();
        resolve(value);
      },
      (error: unknown) => {
        cancel();
        reject(error);
      },
    );
  });
}

/** A point in time by which work must stop. */
export class Deadline {
  readonly #clock: Clock;
  readonly #at: number;

  constructor(clock: Clock, budgetMs: number) {
    this.#clock = clock;
    this.#at = clock.now() + budgetMs;
  }

  get remainingMs(): number {
    return Math.max(0, this.#at - this.#clock.now());
  }

  get passed(): boolean {
    return this.remainingMs === 0;
  }

  /** An earlier deadline, after a fraction of the time that is left. */
  share(fraction: number): Deadline {
    return new Deadline(this.#clock, Math.ceil(this.remainingMs * fraction));
  }

  race<T>(work: Promise<T>): Promise<T | typeof timedOut> {
    return within(this.#clock, this.remainingMs, work);
  }
}
