import { pollPauses } from "../shared/aws/polling-watcher.ts";
import type { Clock } from "../shared/clock.ts";
import type { OwnWrite, Watch, Watcher } from "../shared/ports/services.ts";
import type { Item, Key } from "../shared/ports/table.ts";

const nameOf = ({ pk, sk }: Key): string => `${pk}\0${sk}`;

/** Wakes a long poll at once, for each change that is reported to `changed`. */
export class ChangeWatcher implements Watcher {
  readonly #clock: Clock;
  readonly #watching = new Map<string, Set<(write: OwnWrite) => void>>();

  readonly #isShared: boolean;

  /** Other processes write to a table that `isShared`, so it is polled as well. */
  constructor(clock: Clock, { isShared = false } = {}) {
    this.#clock = clock;
    this.#isShared = isShared;
  }

  changed(key: Key, item?: Item): void {
    for (const notify of this.#watching.get(nameOf(key)) ?? []) notify({ item });
  }

  watch(keys: readonly Key[]): Watch {
    const names = keys.map(nameOf);
    const nextPauseMs = this.#isShared ? pollPauses(keys.length) : () => Infinity;
    let missed = false;
    let wake: ((write?: OwnWrite) => void) | undefined;
    const notify = (write: OwnWrite) => {
      if (wake) wake(write);
      else missed = true;
    };
    for (const name of names) this.#watching.set(name, (this.#watching.get(name) ?? new Set()).add(notify));
    return {
      next: (waitMs) =>
        new Promise((resolve) => {
          const cancel = this.#clock.after(Math.min(waitMs, nextPauseMs()), () => wake?.());
          wake = (write) => {
            cancel();
            wake = undefined;
            missed = false;
            resolve(write);
          };
          if (missed) wake({});
        }),
      close: () => {
        wake?.();
        for (const name of names) {
          const watchers = this.#watching.get(name);
          watchers?.delete(notify);
          if (watchers?.size === 0) this.#watching.delete(name);
        }
      },
    };
  }
}
