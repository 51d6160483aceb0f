import type { Context } from "../../../shared/ports/context.ts";
import { type Head, isNewer, type PartitionId } from "../../../shared/protocol/head.ts";
import { readHead } from "../../../shared/store/table/heads.ts";
import { Liveness } from "../../isr/liveness.ts";
import { electIfNeeded, finishPending, withNewestFormat } from "../../isr/membership.ts";

/**
 * The newest head of one partition that this process has seen. It may justify an append, whose condition tests it.
 * Only a head that was read after a batch arrived may justify any other answer to that batch.
 */
export class HeadTracker {
  readonly #ctx: Context;
  readonly #id: PartitionId;
  readonly #onNewer: (head: Head) => void;
  #head: Head | undefined;
  #seenAt = 0;
  #mustRead = true;
  #arrivals = 0;
  /** The batches up to this one arrived before the latest read began. */
  #freshThrough = 0;

  constructor(ctx: Context, id: PartitionId, onNewer: (head: Head) => void) {
    this.#ctx = ctx;
    this.#id = id;
    this.#onNewer = onNewer;
  }

  get newest(): Head | undefined {
    return this.#head;
  }

  get ageMs(): number {
    return Math.abs(this.#ctx.clock.now() - this.#seenAt);
  }

  nextArrival(): number {
    return ++this.#arrivals;
  }

  /** Gives a test of whether the head that is the newest now was confirmed after a batch's arrival. */
  freshness(): (arrival: number) => boolean {
    const through = this.#freshThrough;
    return (arrival) => arrival <= through;
  }

  invalidate(): void {
    this.#mustRead = true;
  }

  /** The head to work from: with no change pending, and with a leader if one can be had. */
  async current(): Promise<Head> {
    const ctx = this.#ctx;
    let head = this.#head;
    if (!head || this.#mustRead || head.pending || this.ageMs >= ctx.tuning.headCacheMs) {
      head = await withNewestFormat(ctx, await this.read());
      if (head.leader === null) head = await electIfNeeded(ctx, head, new Liveness(ctx));
    }
    return this.observe(head);
  }

  async read(): Promise<Head> {
    const [arrivals, before] = [this.#arrivals, this.#head];
    const head = await readHead(this.#ctx, this.#id);
    // A recovery can replace the head by one with a lower version, and a read that began later is never behind.
    if (this.#head === before) this.#head = undefined;
    this.observe(head);
    this.#freshThrough = Math.max(this.#freshThrough, arrivals);
    this.#mustRead = false;
    return this.observe(await finishPending(this.#ctx, head));
  }

  /** Answers can arrive out of order, so this keeps `head` only if it is the newer. Gives the one that it keeps. */
  observe(head: Head): Head {
    const known = this.#head;
    if (known && !isNewer(head, known)) return known;
    this.#head = head;
    this.#seenAt = this.#ctx.clock.now();
    this.#onNewer(head);
    return head;
  }
}
