/** The part of DynamoDB that cairnlog relies on. Values are never mutated, by callers or by adapters. */
export type Value =
  string | number | boolean | null | readonly Value[] | { readonly [name: string]: Value | undefined };

export type Key = Readonly<{ pk: string; sk: string }>;

/** An attribute set to `undefined` is not stored. */
export type Item = Key &
  Readonly<{
    /** The format version. */
    f: number;
    /** Items with both of these appear in the table's one sparse index, a moment later. */
    ipk?: string;
    isk?: string;
    /** Epoch seconds after which the table deletes the item, perhaps days late. */
    ttl?: number;
    [attribute: string]: Value | undefined;
  }>;

/** An attribute, or a path into its maps and lists. Every part is data, never expression syntax. */
export type Path = string | readonly [string, ...(string | number)[]];

/** A comparison with a missing attribute is false. `contains` looks for an element of a list. */
export type Condition =
  | Readonly<{ test: "=" | "<" | "<=" | ">" | ">=" | "contains"; path: Path; value: string | number | boolean }>
  | Readonly<{ test: "exists" | "absent"; path: Path }>
  | Readonly<{ test: "shorterThan"; path: Path; length: number }>
  | Readonly<{ test: "not"; of: Condition }>
  | Readonly<{ test: "all" | "any"; of: readonly Condition[] }>;

/** One update's paths may not overlap, and their parents must exist. */
export type Edit =
  | Readonly<{ edit: "set"; path: Path; value: Value }>
  | Readonly<{ edit: "remove"; path: Path }>
  | Readonly<{ edit: "add"; path: Path; amount: number }>
  | Readonly<{ edit: "append"; path: Path; values: readonly Value[] }>
  | Readonly<{ edit: "dropFirst"; path: Path; count: number }>;

/** `item` is the item after the write or, when the condition failed, as the write or a later read found it. */
export type Written = Readonly<{ applied: true; item: Item } | { applied: false; item: Item | undefined }>;

export type Query = Readonly<{
  pk: string;
  /** Match `ipk` and `isk` instead. The index may lag behind the table. */
  index?: boolean;
  /** Inclusive bounds on the sort key; `from` is at most `to`. */
  from?: string;
  to?: string;
  descending?: boolean;
  limit: number;
  cursor?: string;
}>;

/** A page may be short, or even empty, and still have a cursor. */
export type ItemPage = Readonly<{ items: readonly Item[]; cursor?: string }>;

/**
 * Reads are consistent. A write is resent only after throttling, so a failed condition always means that this call
 * changed nothing. Every call settles within `tableCallMsMax`.
 */
export interface Table {
  get(key: Key): Promise<Item | undefined>;
  put(item: Item, condition?: Condition): Promise<Written>;
  /** Never creates an item: a missing one fails the condition. */
  update(key: Key, edits: readonly Edit[], condition?: Condition): Promise<Written>;
  /** False when the condition failed. */
  delete(key: Key, condition?: Condition): Promise<boolean>;
  query(query: Query): Promise<ItemPage>;
}

/** A hundred times DynamoDB's p99, yet short enough to retry within one request. */
export const tableCallMsMax = 3_000;

export const equals = (path: Path, value: string | number | boolean): Condition => ({ test: "=", path, value });
export const below = (path: Path, value: string | number): Condition => ({ test: "<", path, value });
export const atMost = (path: Path, value: string | number): Condition => ({ test: "<=", path, value });
export const exists = (path: Path): Condition => ({ test: "exists", path });
export const absent = (path: Path): Condition => ({ test: "absent", path });
export const not = (of: Condition): Condition => ({ test: "not", of });
export const all = (...of: Condition[]): Condition => ({ test: "all", of });
export const any = (...of: Condition[]): Condition => ({ test: "any", of });
export const itemIsNew = absent("pk");

export const set = (path: Path, value: Value): Edit => ({ edit: "set", path, value });
export const remove = (path: Path): Edit => ({ edit: "remove", path });
