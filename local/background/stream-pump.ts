import { LRUCache } from "lru-cache";
import type { Item, Key, Table } from "../../shared/ports/table.ts";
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
