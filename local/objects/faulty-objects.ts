import type { Clock } from "../../shared/clock.ts";
import { type ByteRange, type KeyPage, type ObjectStore, objectCallMsMax } from "../../shared/ports/objects.ts";
import { StoreError } from "../../shared/store-error.ts";
import { Deadline, timedOut } from "../../shared/waiting.ts";

export type Fault = Readonly<{ mode: "none" | "down" } | { mode: "slow"; delayMs: number }>;

/** A broker's store that can be made to fail. It also holds every call, slowed or not, to the port's deadline. */
export class FaultyObjects implements ObjectStore {
  readonly #store: ObjectStore;
  readonly #clock: Clock;
  readonly #sleepers = new Set<() => void>();
  #fault: Fault = { mode: "none" };
  #wiping: Promise<void> | undefined;

  constructor(store: ObjectStore, clock: Clock) {
    this.#store = store;
    this.#clock = clock;
  }

  get fault(): Fault {
    return this.#fault;
  }

  /** Also applies to the calls that an earlier fault is holding up. */
  setFault(fault: Fault): void {
    this.#fault = fault;
    for (const wake of [...this.#sleepers]) wake();
  }

  /** Deletes every object and ends any fault. Calls wait meanwhile, so that none sees half a wipe. */
  wipe(): Promise<void> {
    this.#wiping ??= this.#deleteAll().finally(() => {
      this.#wiping = undefined;
      this.setFault({ mode: "none" });
    });
    return this.#wiping;
  }

  put(key: string, bytes: Uint8Array): Promise<void> {
    return this.#call(() => this.#store.put(key, bytes));
  }

  get(key: string, range?: ByteRange): Promise<Uint8Array | undefined> {
    return this.#call(() => this.#store.get(key, range));
  }

  list(prefix: string, cursor?: string): Promise<KeyPage> {
    return this.#call(() => this.#store.list(prefix, cursor));
  }

  listFolders(prefix: string, cursor?: string): Promise<KeyPage> {
    return this.#call(() => this.#store.listFolders(prefix, cursor));
  }

  delete(keys: readonly string[]): Promise<void> {
    return this.#call(() => this.#store.delete(keys));
  }

  async #deleteAll(): Promise<void> {
    let cursor: string | undefined;
    do {
      const page = await this.#store.list("", cursor);
      await this.#store.delete(page.keys);
      cursor = page.cursor;
    } while (cursor !== undefined);
  }

  async #call<T>(work: () => Promise<T>): Promise<T> {
    const deadline = new Deadline(this.#clock, objectCallMsMax);
    const began = this.#clock.now();
    while (!deadline.passed) {
      const fault = this.#fault;
      if (fault.mode === "down") throw new StoreError("refused", "The broker's store is down");
      const owedMs = fault.mode === "slow" ? began + fault.delayMs - this.#clock.now() : 0;
      if (owedMs > 0 || this.#wiping) {
        await this.#sleep(owedMs > 0 ? Math.min(owedMs, deadline.remainingMs) : deadline.remainingMs);
        continue;
      }
      const outcome = await deadline.race(work());
      if (outcome === timedOut) break;
      return outcome;
    }
    throw new StoreError("unknown", `The broker's store did not answer within ${objectCallMsMax} ms`);
  }

  #sleep(delayMs: number): Promise<void> {
    return new Promise((resolve) => {
      const wake = () => {
        cancel();
        this.#sleepers.delete(wake);
        resolve();
      };
      const cancel = this.#clock.after(delayMs, wake);
      this.#sleepers.add(wake);
    });
  }
}
