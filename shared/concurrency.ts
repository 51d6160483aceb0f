import type { Clock } from "./clock.ts";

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
