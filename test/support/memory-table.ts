import { holds } from "../../local/table/conditions.ts";
import { compareText, InvalidTableCall, sameValue } from "../../local/table/values.ts";
import { checkKey, checkQuery, decidePut, decideUpdate, type ItemChange } from "../../local/table/writes.ts";
import type { Condition, Edit, Item, ItemPage, Key, Query, Table, Written } from "../../shared/ports/table.ts";

type Row = { sortKey: string; position: string; item: Item };

/** The items of one partition key, in order of `position`, which begins with the sort key. */
class Rows {
  readonly byPosition = new Map<string, Row>();
  readonly ordered: Row[] = [];

  /** How many rows pass `isBefore`, which must hold for a prefix of them. */
  count(isBefore: (row: Row) => boolean): number {
    let low = 0;
    let high = this.ordered.length;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (isBefore(this.ordered[middle] as Row)) low = middle + 1;
      else high = middle;
    }
    return low;
  }

  countBefore(position: string): number {
    return this.count((row) => compareText(row.position, position) < 0);
  }

  store(sortKey: string, position: string, item: Item | undefined): void {
    const found = this.byPosition.get(position);
    if (found && item) found.item = item;
    else if (item) {
      const row = { sortKey, position, item };
      this.ordered.splice(this.countBefore(position), 0, row);
      this.byPosition.set(position, row);
    } else if (found) {
      this.ordered.splice(this.countBefore(position), 1);
      this.byPosition.delete(position);
    }
  }
}

function rowsOf(partitions: Map<string, Rows>, pk: string): Rows {
  const rows = partitions.get(pk) ?? new Rows();
  partitions.set(pk, rows);
  return rows;
}

const cursorMark = "after:";

export type MemoryTableOptions = {
  /** Cuts every page at this many items, whatever its limit. */
  pageItemsMax?: number;
  /** The index shows changes only after `flushIndex`. */
  laggingIndex?: boolean;
};

/** The table with synchronous methods. `port` is the same table as a `Table`. */
export class MemoryTable {
  readonly #partitions = new Map<string, Rows>();
  readonly #index = new Map<string, Rows>();
  readonly #unindexed: ItemChange[] = [];
  readonly #listeners = new Set<(change: ItemChange) => void>();
  readonly #options: MemoryTableOptions;

  readonly port: Table = {
    get: async (key) => this.get(key),
    put: async (item, condition) => this.put(item, condition),
    update: async (key, edits, condition) => this.update(key, edits, condition),
    delete: async (key, condition) => this.delete(key, condition),
    query: async (query) => this.query(query),
  };

  constructor(options: MemoryTableOptions = {}) {
    this.#options = options;
  }

  get(key: Key): Item | undefined {
    checkKey(key);
    return this.#partitions.get(key.pk)?.byPosition.get(key.sk)?.item;
  }

  put(item: Item, condition?: Condition): Written {
    const before = this.get(item);
    const written = decidePut(before, item, condition);
    if (written.applied) this.#store(item, before, written.item);
    return written;
  }

  update(key: Key, edits: readonly Edit[], condition?: Condition): Written {
    const before = this.get(key);
    const written = decideUpdate(before, edits, condition);
    if (written.applied) this.#store(key, before, written.item);
    return written;
  }

  delete(key: Key, condition?: Condition): boolean {
    const before = this.get(key);
    if (!holds(condition, before)) return false;
    this.#store(key, before, undefined);
    return true;
  }

  /** Like DynamoDB, gives a cursor with every full page, even the last. */
  query(query: Query): ItemPage {
    checkQuery(query);
    const { from, to, cursor, descending } = query;
    if (cursor !== undefined && !cursor.startsWith(cursorMark)) throw new InvalidTableCall("the cursor is not valid");
    const rows = (query.index ? this.#index : this.#partitions).get(query.pk);
    if (!rows) return { items: [] };
    let start = from === undefined ? 0 : rows.count((row) => compareText(row.sortKey, from) < 0);
    let end = to === undefined ? rows.ordered.length : rows.count((row) => compareText(row.sortKey, to) <= 0);
    if (cursor !== undefined) {
      const position = cursor.slice(cursorMark.length);
      if (descending) end = Math.min(end, rows.countBefore(position));
      else start = Math.max(start, rows.countBefore(`${position}\0`));
    }
    const limit = Math.min(query.limit, this.#options.pageItemsMax ?? query.limit);
    const page = descending
      ? rows.ordered.slice(Math.max(start, end - limit), end).reverse()
      : rows.ordered.slice(start, Math.min(end, start + limit));
    const items = page.map((row) => row.item);
    return page.length === limit ? { items, cursor: cursorMark + page.at(-1)?.position } : { items };
  }

  /** Every item, or those of one partition key. */
  items(pk?: string): Item[] {
    const partitions = pk === undefined ? [...this.#partitions.values()] : [this.#partitions.get(pk)];
    return partitions.flatMap((rows) => rows?.ordered.map((row) => row.item) ?? []);
  }

  /** Deletes the items whose `ttl` has passed, and says how many. */
  expire(nowMs: number): number {
    const expired = this.items().filter((item) => item.ttl !== undefined && item.ttl * 1000 < nowMs);
    for (const item of expired) this.delete(item);
    return expired.length;
  }

  /** Calls `listener` within each write that changes something, until the returned function is called. */
  onChange(listener: (change: ItemChange) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  flushIndex(): void {
    for (const change of this.#unindexed.splice(0)) this.#reindex(change);
  }

  #store({ pk, sk }: Key, before: Item | undefined, after: Item | undefined): void {
    if (sameValue(before, after)) return;
    rowsOf(this.#partitions, pk).store(sk, sk, after);
    const change = { key: { pk, sk }, before, after };
    if (before?.ipk !== undefined || after?.ipk !== undefined) {
      if (this.#options.laggingIndex) this.#unindexed.push(change);
      else this.#reindex(change);
    }
    for (const listener of this.#listeners) listener(change);
  }

  #reindex({ before, after }: ItemChange): void {
    const store = (at: Item | undefined, item: Item | undefined) => {
      if (at?.ipk === undefined || at.isk === undefined) return;
      rowsOf(this.#index, at.ipk).store(at.isk, `${at.isk}\0${at.pk}\0${at.sk}`, item);
    };
    store(before, undefined);
    store(after, after);
  }
}
