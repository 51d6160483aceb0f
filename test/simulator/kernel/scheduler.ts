export const startOfTime = Date.UTC(2026, 0, 1);

export type Timer = { readonly at: number; readonly order: number; fire: (() => void) | undefined };

const isEarlier = (a: Timer, b: Timer): boolean => a.at < b.at || (a.at === b.at && a.order < b.order);

const resolved = Promise.resolve();

/** A loop that waits for nothing would otherwise hang the run, since time never passes. */
const eventsPerInstantMax = 100_000;

/** Virtual time. One event fires, every promise it sets off settles, and only then does the next fire. */
export class Scheduler {
  /** Epoch milliseconds, not always whole. */
  now = startOfTime;
  /** Why the run was aborted, if it was. */
  failure: unknown;
  readonly #heap: Timer[] = [];
  #timersMade = 0;
  #eventsThisInstant = 0;
  #wantsFullTurn = false;

  /** To cancel, clear the timer's `fire`. */
  after(delayMs: number, fire: () => void): Timer {
    const timer = { at: this.now + Math.max(0, delayMs), order: this.#timersMade++, fire };
    const heap = this.#heap;
    let place = heap.length;
    while (place > 0) {
      const parent = heap[(place - 1) >> 1] as Timer;
      if (!isEarlier(timer, parent)) break;
      heap[place] = parent;
      place = (place - 1) >> 1;
    }
    heap[place] = timer;
    return timer;
  }

  /** Makes the run in progress, and every later one, reject. */
  abort(error: unknown): void {
    this.failure ??= error;
  }

  /** Node reports unhandled rejections only between turns of its event loop, which cost too much to take always. */
  takeFullTurn(): void {
    this.#wantsFullTurn = true;
  }

  /** Fires events until `work` settles. */
  run<T>(work: Promise<T>, limitMs: number): Promise<T> {
    const stopAt = this.now + limitMs;
    return new Promise((resolve, reject) => {
      let done = false;
      const finish = () => {
        done = true;
      };
      work.then(finish, finish);
      const step = () => {
        if (this.failure) return reject(this.failure);
        if (done) return resolve(work);
        try {
          this.#fireNext(stopAt);
        } catch (error) {
          this.abort(error);
        }
        resolved.then(stepOnceSettled);
      };
      // A tick queued from a promise callback runs only when no promise callbacks are left.
      const stepOnceSettled = () => {
        if (this.#wantsFullTurn) setImmediate(step);
        else process.nextTick(step);
        this.#wantsFullTurn = false;
      };
      resolved.then(stepOnceSettled);
    });
  }

  #fireNext(stopAt: number): void {
    for (let timer = this.#takeEarliest(); timer; timer = this.#takeEarliest()) {
      if (!timer.fire) continue;
      if (timer.at > stopAt) throw new Error("The awaited work has not finished within the time allowed");
      this.#eventsThisInstant = timer.at === this.now ? this.#eventsThisInstant + 1 : 0;
      if (this.#eventsThisInstant > eventsPerInstantMax) throw new Error("A loop is running without waiting");
      this.now = timer.at;
      timer.fire();
      return;
    }
    throw new Error("The awaited work can never finish: nothing is left to happen");
  }

  #takeEarliest(): Timer | undefined {
    const heap = this.#heap;
    const earliest = heap[0];
    const last = heap.pop();
    if (!last || heap.length === 0) return earliest;
    let place = 0;
    for (let child = 1; child < heap.length; child = 2 * place + 1) {
      if (child + 1 < heap.length && isEarlier(heap[child + 1] as Timer, heap[child] as Timer)) child++;
      if (!isEarlier(heap[child] as Timer, last)) break;
      heap[place] = heap[child] as Timer;
      place = child;
    }
    heap[place] = last;
    return earliest;
  }
}
