import type { Clock } from "../clock.ts";
import type { Watch, Watcher } from "../ports/services.ts";
import type { Key } from "../ports/table.ts";

const firstPauseMs = 25;
const growth = 1.5;
/** For one item. Each wake reads every watched item, so a watch of many items polls less often. */
const pauseMsMax = 1_000;
const widePauseMsMax = 4_000;

/** Each call gives the next pause of one watch. */
export function pollPauses(itemCount: number): () => number {
  const ceilingMs = Math.min(widePauseMsMax, pauseMsMax * Math.sqrt(Math.max(1, itemCount)));
  let nextMs = firstPauseMs;
  return () => {
    const pauseMs = nextMs;
    nextMs = Math.ceil(Math.min(ceilingMs, pauseMs * growth));
    return pauseMs;
  };
}

/** A function cannot be told of a change, so it polls: quickly at first, and less often while nothing comes. */
export class PollingWatcher implements Watcher {
  readonly #clock: Clock;

  constructor(clock: Clock) {
    this.#clock = clock;
  }

  watch(keys: readonly Key[]): Watch {
    const nextPauseMs = pollPauses(keys.length);
    let wake = () => {};
    return {
      next: (waitMs) =>
        new Promise((resolve) => {
          const cancel = this.#clock.after(Math.min(waitMs, nextPauseMs()), () => wake());
          wake = () => {
            cancel();
            resolve(undefined);
          };
        }),
      close: () => wake(),
    };
  }
}
