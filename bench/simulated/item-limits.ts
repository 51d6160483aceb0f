import type { Call } from "../../test/simulator/kernel/call.ts";

const unitsPerMs = { write: 1, read: 3 };
const savedUpMsMax = 1_000;

/** One DynamoDB item sustains 1,000 write and 3,000 read units a second. Past that, a call waits its turn. */
export class ItemLimits {
  /** When each item will have earned the units that have been asked of it. */
  readonly #paidAt = new Map<string, number>();
  readonly #booked = new WeakMap<Call, number>();

  /** How long a call that leaves now must wait. Its units are a guess until it lands. */
  book(call: Call, units: number, now: number): number {
    this.#booked.set(call, units);
    return this.#charge(call, units, now) - now;
  }

  settle(call: Call, units: number, now: number): void {
    const booked = this.#booked.get(call);
    if (booked !== undefined && booked !== units) this.#charge(call, units - booked, now);
  }

  #charge(call: Call, units: number, now: number): number {
    const kind = call.writes ? "write" : "read";
    // Items under one partition key are taken to share a limit, as they do until DynamoDB splits them.
    const name = `${kind} ${call.key}`;
    const paidAt = Math.max(this.#paidAt.get(name) ?? 0, now - savedUpMsMax) + units / unitsPerMs[kind];
    this.#paidAt.set(name, paidAt);
    return paidAt;
  }
}
