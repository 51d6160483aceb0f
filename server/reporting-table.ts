import type { Clock } from "../shared/clock.ts";
import { type Item, type Key, type Table, tableCallMsMax } from "../shared/ports/table.ts";
import { StoreError } from "../shared/store-error.ts";

type Outcome = Readonly<{ applied: boolean; item?: Item | undefined }>;

/** Tells `changed` of every item that a write may have changed, and of what it left if that is known. */
export function reportingTable(table: Table, clock: Clock, changed: (key: Key, item?: Item) => void): Table {
  async function report<T>({ pk, sk }: Key, write: Promise<T>, asWritten: (outcome: T) => Outcome): Promise<T> {
    try {
      const outcome = await write;
      const { applied, item } = asWritten(outcome);
      if (applied) changed({ pk, sk }, item);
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
    put: (item, condition) => report(item, table.put(item, condition), (written) => written),
    update: (key, edits, condition) => report(key, table.update(key, edits, condition), (written) => written),
    delete: (key, condition) => report(key, table.delete(key, condition), (applied) => ({ applied })),
  };
}
