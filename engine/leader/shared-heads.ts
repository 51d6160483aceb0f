// For a long-lived process: however many fetches wait on a partition, it has one watch, and one read for each change
// that another process makes.

import { mapLimited } from "../../shared/concurrency.ts";
import { asLogError, LogError } from "../../shared/errors.ts";
import type { Context } from "../../shared/ports/context.ts";
import type { Watch } from "../../shared/ports/services.ts";
import type { Item } from "../../shared/ports/table.ts";
import { type Head, isNewer, type PartitionId } from "../../shared/protocol/head.ts";
import { decodeHead, headKey, readHead } from "../../shared/store/table/heads.ts";
import { Deadline, sleep, timedOut } from "../../shared/waiting.ts";

/** One fetch's view of its partitions' heads. */
export interface HeadWatch extends Watch {
  /** The first call gives heads that were read after it began. Later ones give the newest known, and read nothing. */
  heads(deadline: Deadline): Promise<(Head | LogError)[]>;
}

const headsAtOnceMax = 64;
/** A consumer's next fetch follows at once. It finds the watch still there, and a polling one still slowed down. */
const lingerMs = 2_000;
const sleepMsMax = 30_000;
/** A pack's appends land within about this time. One answer for them all saves the next fetch's read of every head. */
const gatherMsMax = 30;

const notRead = () => new LogError("REQUEST_TIMED_OUT", "the table did not answer in time");

export class SharedHeads {
  readonly #ctx: Context;
  readonly #gatherMs: number;
  readonly #watched = new Map<string, WatchedHead>();

  /** `windowMs` is the process's commit window. */
  constructor(ctx: Context, windowMs = 0) {
    this.#ctx = ctx;
    this.#gatherMs = Math.min(gatherMsMax, Math.floor(windowMs / 8));
  }

  watch(ids: readonly PartitionId[]): HeadWatch {
    const { clock } = this.#ctx;
    let [hasRead, hasChanged] = [false, false];
    let wake: (() => void) | undefined;
    const notify = () => {
      hasChanged = true;
      wake?.();
    };
    const watched = ids.map((id) => this.#watchedOf(id).join(notify));
    return {
      heads: async (deadline) => {
        const reads = hasRead ? [] : await mapLimited(watched, headsAtOnceMax, (head) => head.readBy(deadline));
        [hasRead, hasChanged] = [true, false];
        return watched.map(({ newest }, index) => (reads[index] === timedOut || !newest ? notRead() : newest));
      },
      next: async (waitMs) => {
        const wait = new Deadline(clock, waitMs);
        if (!hasChanged)
          await wait.race(
            new Promise<void>((resolve) => {
              wake = resolve;
            }),
          );
        const gatherMs = Math.min(this.#gatherMs, wait.remainingMs);
        if (ids.length > 1 && gatherMs > 0) await sleep(clock, gatherMs);
        return undefined;
      },
      close: () => {
        wake?.();
        for (const head of watched) head.leave(notify);
      },
    };
  }

  #watchedOf(id: PartitionId): WatchedHead {
    const { pk } = headKey(id);
    const watched = this.#watched.get(pk) ?? new WatchedHead(this.#ctx, id, () => this.#watched.delete(pk));
    this.#watched.set(pk, watched);
    return watched;
  }
}

class WatchedHead {
  newest: Head | LogError | undefined;
  readonly #ctx: Context;
  readonly #id: PartitionId;
  readonly #onClose: () => void;
  readonly #waiters = new Set<() => void>();
  #watch: Watch;
  #reading: Promise<unknown> = Promise.resolve();
  #nextRead: Promise<void> | undefined;
  #othersWrote = false;
  #isClosed = false;
  #cancelClose = () => {};

  constructor(ctx: Context, id: PartitionId, onClose: () => void) {
    this.#ctx = ctx;
    this.#id = id;
    this.#onClose = onClose;
    this.#watch = ctx.watcher.watch([headKey(id)]);
    void this.#follow();
  }

  join(notify: () => void): this {
    this.#cancelClose();
    this.#waiters.add(notify);
    return this;
  }

  leave(notify: () => void): void {
    if (!this.#waiters.delete(notify) || this.#waiters.size > 0) return;
    this.#cancelClose = this.#ctx.clock.after(lingerMs, () => {
      this.#isClosed = true;
      this.#watch.close();
      this.#onClose();
    });
  }

  async readBy(deadline: Deadline) {
    return deadline.passed ? timedOut : deadline.race(this.#read());
  }

  /** A read that is under way may have missed a write that its caller knows of, so callers share the one after it. */
  #read(): Promise<void> {
    if (this.#nextRead) return this.#nextRead;
    const read = this.#reading.then(async () => {
      this.#nextRead = undefined;
      this.#publish(await readHead(this.#ctx, this.#id).catch(asLogError));
    });
    [this.#nextRead, this.#reading] = [read, read.catch(() => {})];
    return read;
  }

  /** Takes its turn among the reads, so that waiters never see the log go back. False if `item` is no newer. */
  #adopt(item: Item): Promise<boolean> {
    const adopting = this.#reading
      .then(() => {
        const [head, known] = [decodeHead(item), this.newest];
        if (!known || known instanceof LogError || !isNewer(head, known)) return false;
        this.#publish(head);
        return true;
      })
      .catch(() => false);
    this.#reading = adopting;
    return adopting;
  }

  #publish(head: Head | LogError): void {
    const isSame = this.newest !== undefined && isSameHead(this.newest, head);
    this.newest = head;
    if (isSame) return;
    for (const notify of this.#waiters) notify();
  }

  async #follow(): Promise<void> {
    while (!this.#isClosed) {
      const ownWrite = await this.#watch.next(sleepMsMax);
      if (this.#waiters.size === 0) continue;
      if (ownWrite?.item && !this.#othersWrote && (await this.#adopt(ownWrite.item))) continue;
      // A polling watch starts quickly and slows down. Only a partition that others write to needs a quick one.
      if (this.#othersWrote) {
        this.#watch.close();
        this.#watch = this.#ctx.watcher.watch([headKey(this.#id)]);
      }
      const before = this.newest;
      // Each fetch's own first read meets a bug too, and reports it.
      await this.#read().catch(() => {});
      this.#othersWrote = !ownWrite && !(before && this.newest && isSameHead(before, this.newest));
    }
  }
}

/** An append moves the log's end, and every other write raises the version. */
function isSameHead(a: Head | LogError, b: Head | LogError): boolean {
  return !(a instanceof LogError || b instanceof LogError) && a.version === b.version && a.logEnd === b.logEnd;
}
