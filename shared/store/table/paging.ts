import { mapLimited } from "../../concurrency.ts";
import { LogError } from "../../errors.ts";
import type { Item, Query, Table } from "../../ports/table.ts";
import type { Deadline } from "../../waiting.ts";

export type Paging = Readonly<{ limit: number; cursor?: string }>;

const itemsPerQuery = 500;
const deletesAtOnce = 32;
/** DynamoDB's limit. */
const sortKeyBytesMax = 1024;

/** A number as a sort key: text order is then numeric order. */
export const sortable = (value: number): string => String(Math.max(0, Math.ceil(value))).padStart(16, "0");

export async function* queryAll(table: Table, query: Omit<Query, "limit"> & { limit?: number }): AsyncGenerator<Item> {
  let { cursor } = query;
  do {
    const page = await table.query({ limit: itemsPerQuery, ...query, cursor });
    yield* page.items;
    cursor = page.cursor;
  } while (cursor !== undefined);
}

export async function queryFirst(table: Table, query: Omit<Query, "cursor">): Promise<Item[]> {
  const items: Item[] = [];
  for await (const item of queryAll(table, query)) {
    if (items.push(item) === query.limit) break;
  }
  return items;
}

/** One page for a user. Its cursor is the next item's sort key, so it exists only while more remain. */
export async function queryPage(
  table: Table,
  query: Omit<Query, "limit" | "cursor" | "index">,
  paging: Paging,
): Promise<Readonly<{ items: Item[]; nextCursor?: string }>> {
  const resumeAt = paging.cursor === undefined ? undefined : decodeCursor(paging.cursor);
  if (resumeAt !== undefined && (resumeAt < (query.from ?? resumeAt) || resumeAt > (query.to ?? resumeAt))) {
    throw badCursor();
  }
  const bound = resumeAt === undefined ? {} : query.descending ? { to: resumeAt } : { from: resumeAt };
  const items = await queryFirst(table, { ...query, ...bound, limit: paging.limit + 1 });
  const next = items[paging.limit];
  return { items: items.slice(0, paging.limit), nextCursor: next && encodeCursor(next.sk) };
}

export const encodeCursor = (position: string): string => Buffer.from(position).toString("base64url");

export function decodeCursor(cursor: string): string {
  const position = Buffer.from(cursor, "base64url").toString();
  const isOurs = /^[ -~]+$/.test(position) && position.length <= sortKeyBytesMax && encodeCursor(position) === cursor;
  if (!isOurs) throw badCursor();
  return position;
}

export const badCursor = (): LogError => new LogError("INVALID_REQUEST", "cursor is not one that this list gave out");

/** Deletes the matching items that `isGarbage` accepts. False if the deadline came first. */
export async function deleteWhere(
  table: Table,
  query: Omit<Query, "limit" | "cursor">,
  deadline: Deadline,
  isGarbage: (item: Item) => boolean = () => true,
): Promise<boolean> {
  let cursor: string | undefined;
  do {
    const page = await table.query({ ...query, limit: itemsPerQuery, cursor });
    await mapLimited(page.items.filter(isGarbage), deletesAtOnce, ({ pk, sk }) => table.delete({ pk, sk }));
    cursor = page.cursor;
  } while (cursor !== undefined && !deadline.passed);
  return cursor === undefined;
}
