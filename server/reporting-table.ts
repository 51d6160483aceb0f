import type { Clock } from "../shared/clock.ts";
import { type Key, type Table, tableCallMsMax } from "../shared/ports/table.ts";
import { StoreError } from "../shared/store-error.ts";

/** Tells `changed` of every item that a write may have changed. */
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
