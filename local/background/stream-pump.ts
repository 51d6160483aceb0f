import { LRUCache } from "lru-cache";
import type { Clock } from "../../shared/clock.ts";
import { type Item, type Key, type Table, tableCallMsMax } from "../../shared/ports/table.ts";
import { StoreError } from "../../shared/store-error.ts";
import { sameValue } from "../table/values.ts";
import { type JobPorts, Jobs } from "./jobs.ts";

export type Delivery = Readonly<{ before: Item | undefined; after: Item }>;

const rememberedItemsMax = 10_000;

/**
 * Hands changed items to a stream's handler. Each item goes its own way, so a slow one holds up no other, and changes
 * that come while the handler is busy merge into one. `before` is the item as last handed over, if it is remembered.
 */
export class StreamPump {
  readonly #jobs: Jobs<Key>;

  constructor(ports: JobPorts & Readonly<{ table: Table }>, deliver: (change: Delivery) => Promise<void>) {
    const delivered = new LRUCache<string, Item>({ max: rememberedItemsMax });
    async function run(key: Key): Promise<void> {
      const before = delivered.get(nameOf(key));
      const after = await ports.table.get(key);
      if (after && !sameValue(before, after)) await deliver({ before, after });
      delivered.set(nameOf(key), after);
    }
    this.#jobs = new Jobs(ports, { what: "Handling a change", run, runningMax: 256, attemptsMax: 10, restMs: 10 });
  }

  changed(key: Key): void {
    this.#jobs.request(nameOf(key), key);
  }

  stop(): void {
    this.#jobs.stop();
  }
}

const nameOf = ({ pk, sk }: Key): string => `${pk} ${sk}`;

/** Tells `changed` of every item that a write may have changed. With a `StreamPump`, it stands in for the stream. */
export function reportingTable(table: Table, clock: Clock, changed: (key: Key) => void): Table {
  async function report<T>({ pk, sk }: Key, write: Promise<T>, applied: (outcome: T) => boolean): Promise<T> {
    try {
      const outcome = await write;
      if (applied(outcome)) changed({ pk, sk });
      return outcome;
    } catch (error) {
      if (error instanceof StoreError && error.failure === "unknown") {
        changed({ pk, sk });
        // It may be still on its way.
        clock.after(tableCallMsMax, () => changed({ pk, sk }));
      }
      throw error;
    }
  }
  return {
    get: (key) => table.get(key),
    query: (query) => table.query(query),
    put: (item, condition) => report(item, table.put(item, condition), ({ applied }) => applied),
    update: (key, edits, condition) => report(key, table.update(key, edits, condition), ({ applied }) => applied),
    delete: (key, condition) => report(key, table.delete(key, condition), (deleted) => deleted),
  };
}
