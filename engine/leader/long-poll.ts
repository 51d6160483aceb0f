import type { Context } from "../../shared/ports/context.ts";
import type { Key } from "../../shared/ports/table.ts";
import { Deadline } from "../../shared/waiting.ts";

/** How long a request may wait for records. The wait ends early once `signal` says that the caller has gone. */
export class LongPoll {
  readonly #ctx: Pick<Context, "clock" | "watcher">;
  readonly #wait: Deadline;
  readonly #signal: AbortSignal | undefined;

  constructor(
    ctx: Pick<Context, "clock" | "watcher">,
    { waitMs, signal }: Readonly<{ waitMs: number; signal?: AbortSignal }>,
  ) {
    this.#ctx = ctx;
    this.#wait = new Deadline(ctx.clock, waitMs);
    this.#signal = signal;
  }

  get isOver(): boolean {
    return this.#wait.passed || this.#signal?.aborted === true;
  }

  /**
   * Calls `read` now, and again whenever one of the items may have changed, until it returns true or the wait is over.
   * `sleepMsMax` bounds each sleep, for a reader that has other duties.
   */
  async repeat(keys: readonly Key[], read: () => Promise<boolean>, sleepMsMax = () => Infinity): Promise<void> {
    if (this.isOver) return void (await read());
    const watch = this.#ctx.watcher.watch(keys);
    let wake = () => {};
    const onAbort = () => wake();
    this.#signal?.addEventListener("abort", onAbort);
    try {
      while (!(await read()) && !this.isOver) {
        await new Promise((resolve, reject) => {
          wake = () => resolve(undefined);
          watch.next(Math.min(this.#wait.remainingMs, sleepMsMax())).then(resolve, reject);
        });
        if (this.#signal?.aborted) return;
      }
    } finally {
      this.#signal?.removeEventListener("abort", onAbort);
      watch.close();
    }
  }
}
