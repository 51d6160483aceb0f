import type { Clock, Random } from "./clock.ts";
import { attempt, StoreError } from "./store-error.ts";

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

const backoffFirstMs = 10;
const backoffMsMax = 1_000;

/** Sleeps for a random part of a time that doubles with each failure, so that rivals fall out of step. */
export function backOff(ports: Readonly<{ clock: Clock; random: Random }>, failures: number): Promise<void> {
  const ceilingMs = Math.min(backoffMsMax, backoffFirstMs * 2 ** failures);
  return sleep(ports.clock, Math.ceil(ceilingMs * (0.5 + ports.random.fraction() / 2)));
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

/** `Promise.all` over `items` with at most `width` under way. After a failure no more are started. */
export async function mapLimited<T, R>(
  items: readonly T[],
  width: number,
  work: (item: T, index: number) => Promise<R>,
): Promise<R[]> {
  if (items.length <= width) return Promise.all(items.map(work));
  const results = new Array<R>(items.length);
  const waiting = items.entries();
  let failed = false;
  async function drain(): Promise<void> {
    for (const [index, item] of waiting) {
      if (failed) return;
      results[index] = await work(item, index).catch((error: unknown) => {
        failed = true;
        throw error;
      });
    }
  }
  await Promise.all(Array.from({ length: width }, drain));
  return results;
}

/** Like `mapLimited`, but gives the results up to the first failure, and fails only if that is the first item's. */
export async function mapPrefix<T, R>(items: readonly T[], width: number, work: (item: T) => Promise<R>): Promise<R[]> {
  const results: R[] = [];
  let failedAt = items.length;
  await mapLimited(items, width, async (item, index) => {
    try {
      if (index < failedAt) results[index] = await work(item);
    } catch (error) {
      failedAt = Math.min(failedAt, index);
      if (index === 0) throw error;
    }
  });
  return results.slice(0, failedAt);
}

const triesMax = 4;

/** Tries a call again after a port has failed. Only for calls that may safely take effect twice. */
export async function retrying<T>(
  ports: Readonly<{ clock: Clock; random: Random }>,
  call: () => Promise<T>,
): Promise<T> {
  for (let failures = 1; failures < triesMax; failures++) {
    const result = await attempt(call());
    if (!(result instanceof StoreError)) return result;
    await backOff(ports, failures);
  }
  return call();
}

/**
 * The first result of any of `ways`. Each is started once the one before has failed, or has taken `staggerMs`.
 * When all fail, so does this, with the first way's error.
 */
export function firstSuccess<T>(clock: Clock, staggerMs: number, ways: readonly (() => Promise<T>)[]): Promise<T> {
  return new Promise((resolve, reject) => {
    const errors: unknown[] = [];
    let [started, failed, succeeded] = [0, 0, false];
    let cancelStagger: (() => void) | undefined;
    function startNext(): void {
      cancelStagger?.();
      const index = started;
      const way = ways[index];
      if (!way || succeeded) return;
      if (++started < ways.length) cancelStagger = clock.after(staggerMs, startNext);
      way().then(
        (result) => {
          succeeded = true;
          cancelStagger?.();
          resolve(result);
        },
        (error: unknown) => {
          errors[index] = error;
          if (++failed === ways.length) reject(errors[0]);
          else startNext();
        },
      );
    }
    if (ways.length === 0) reject(new Error("there is no way to try"));
    startNext();
  });
}
