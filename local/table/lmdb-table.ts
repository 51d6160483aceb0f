import type { Database as Store } from "lmdb";
import { LRUCache } from "lru-cache";
import { shortHash } from "../../shared/hash.ts";
import type { Condition, Edit, Item, ItemPage, Key, Query, Table, Written } from "../../shared/ports/table.ts";
import type { Database } from "../database.ts";
import { holds } from "./conditions.ts";
import { InvalidTableCall } from "./values.ts";
import { checkKey, checkQuery, decidePut, decideUpdate } from "./writes.ts";

/** A partition key may be longer than an lmdb key, and needs no order, so its hash stands for it. */
const hashLength = 22;
const expiryDigits = 12;
const expiriesPerCallMax = 1_000;
/** DynamoDB's, which also bounds the memory that one query takes. */
const pageBytesMax = 1024 * 1024;

/** Room for the heads of a few hundred busy partitions. */
const parsedBytesMax = 2 * 1024 * 1024;
const parsedItemsMax = 1_000;

const prefixes = new LRUCache<string, string>({ max: parsedItemsMax, memoMethod: (pk) => shortHash(hashLength, pk) });
const prefixOf = (pk: string): string => prefixes.memo(pk);
const rowOf = ({ pk, sk }: Key): Buffer => Buffer.from(prefixOf(pk) + sk);
const expiryPrefix = (seconds: number): string => String(Math.floor(seconds)).padStart(expiryDigits, "0");

function indexEntryOf(item: Item | undefined, row: Buffer): string | undefined {
  if (item?.ipk === undefined || item.isk === undefined) return undefined;
  return `${prefixOf(item.ipk)}${item.isk}\0${shortHash(hashLength, row)}`;
}

function expiryEntryOf(item: Item | undefined, row: Buffer): string | undefined {
  const ttl = item?.ttl;
  if (typeof ttl !== "number" || ttl < 0 || ttl >= 10 ** expiryDigits) return undefined;
  return expiryPrefix(ttl) + shortHash(hashLength, row);
}

/** The half-open range of keys that a query has yet to read. */
function rangeOf({ pk, index, from = "", to, cursor, descending }: Query): { low: Buffer; high: Buffer } {
  const prefix = prefixOf(pk);
  if (cursor !== undefined && !cursor.startsWith(prefix)) throw new InvalidTableCall("the cursor is not valid");
  const low = Buffer.from(prefix + from);
  const high =
    to === undefined ? Buffer.from(`${prefix}\xff`, "latin1") : Buffer.from(prefix + to + (index ? "\x01" : "\0"));
  if (cursor === undefined) return { low, high };
  const rest = Buffer.from(descending ? cursor : `${cursor}\0`);
  if (descending) return { low, high: rest.compare(high) < 0 ? rest : high };
  return { low: rest.compare(low) > 0 ? rest : low, high };
}

export class LmdbTable implements Table {
  readonly #database: Database;
  /** Items as JSON. */
  readonly #items: Store<string, Buffer>;
  /** These two lead to rows of `#items`. */
  readonly #index: Store<Buffer, Buffer>;
  readonly #expiries: Store<Buffer, Buffer>;
  /** Parsing a head costs far more than reading it. One of these is used only while the row has the same text. */
  readonly #parsed = new LRUCache<string, Readonly<{ text: string; item: Item }>>({
    max: parsedItemsMax,
    maxSize: parsedBytesMax,
    sizeCalculation: ({ text }) => text.length,
  });

  constructor(database: Database) {
    this.#database = database;
    this.#items = database.root.openDB("items", { keyEncoding: "binary", encoding: "string" });
    this.#index = database.root.openDB("index", { keyEncoding: "binary", encoding: "binary" });
    this.#expiries = database.root.openDB("expiries", { keyEncoding: "binary", encoding: "binary" });
  }

  async get(key: Key): Promise<Item | undefined> {
    checkKey(key);
    return this.#database.read(() => this.#itemAt(rowOf(key)));
  }

  put(item: Item, condition?: Condition): Promise<Written> {
    return this.#write(item, (before) => decidePut(before, item, condition));
  }

  update(key: Key, edits: readonly Edit[], condition?: Condition): Promise<Written> {
    return this.#write(key, (before) => decideUpdate(before, edits, condition));
  }

  async delete(key: Key, condition?: Condition): Promise<boolean> {
    const { applied } = await this.#write(key, (before) => ({ applied: holds(condition, before), item: undefined }));
    return applied;
  }

  async query(query: Query): Promise<ItemPage> {
    checkQuery(query);
    const { low, high } = rangeOf(query);
    const range = query.descending
      ? { start: high, end: low, reverse: true, exclusiveStart: true, inclusiveEnd: true }
      : { start: low, end: high };
    return this.#database.read(() => {
      const items: Item[] = [];
      let bytes = 0;
      for (const { key, value } of (query.index ? this.#index : this.#items).getRange(range)) {
        const text = typeof value === "string" ? value : this.#items.get(value);
        if (text === undefined) throw new Error("the index names a missing item");
        items.push(JSON.parse(text));
        bytes += text.length;
        if (items.length === query.limit || bytes >= pageBytesMax) return { items, cursor: key.toString() };
      }
      return { items };
    });
  }

  /** Deletes the items whose `ttl` has passed. */
  async expire(nowMs: number): Promise<void> {
    const range = { end: Buffer.from(expiryPrefix(nowMs / 1000)), limit: expiriesPerCallMax };
    const dueRows = () => Array.from(this.#expiries.getRange(range), ({ value }) => Buffer.from(value));
    while (this.#database.read(dueRows).length > 0) {
      await this.#database.write(() => {
        for (const row of dueRows()) this.#store(row, this.#itemAt(row), undefined);
      });
    }
  }

  #itemAt(row: Buffer): Item | undefined {
    const text = this.#items.get(row);
    if (text === undefined) return undefined;
    const parsed = this.#parsed.get(row.toString());
    return parsed?.text === text ? parsed.item : this.#remember(row, text, JSON.parse(text));
  }

  #remember(row: Buffer, text: string, item: Item): Item {
    this.#parsed.set(row.toString(), { text, item });
    return item;
  }

  async #write<Outcome extends Readonly<{ applied: boolean; item: Item | undefined }>>(
    key: Key,
    decide: (before: Item | undefined) => Outcome,
  ): Promise<Outcome> {
    checkKey(key);
    const row = rowOf(key);
    return this.#database.write(() => {
      const before = this.#itemAt(row);
      const outcome = decide(before);
      if (outcome.applied) this.#store(row, before, outcome.item);
      return outcome;
    });
  }

  #store(row: Buffer, before: Item | undefined, after: Item | undefined): void {
    if (after) {
      const text = JSON.stringify(after);
      this.#items.putSync(row, text);
      this.#remember(row, text, after);
    } else this.#items.removeSync(row);
    moveEntry(this.#index, row, indexEntryOf(before, row), indexEntryOf(after, row));
    moveEntry(this.#expiries, row, expiryEntryOf(before, row), expiryEntryOf(after, row));
  }
}

function moveEntry(entries: Store<Buffer, Buffer>, row: Buffer, from?: string, to?: string): void {
  if (from === to) return;
  if (from !== undefined) entries.removeSync(Buffer.from(from));
  if (to !== undefined) entries.putSync(Buffer.from(to), row);
}
