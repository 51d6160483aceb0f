import type { Context } from "../../ports/context.ts";
import { type Item, itemIsNew } from "../../ports/table.ts";
import { formats, openItem } from "../format.ts";
import { type Paging, queryPage } from "./paging.ts";

/** An access key as the table holds it: everything but the key itself. */
export type StoredKey = Readonly<{
  id: string;
  name: string;
  /** The SHA-256 of the key, in base64url. A key is long and random, so a slow hash would add nothing. */
  hash: string;
  scopes: readonly Readonly<{ action: "describe" | "produce" | "consume" | "admin"; resource: string }>[];
  inUrl: boolean;
  createdAt: number;
  createdBy: string;
  expiresAt: number | null;
}>;

const keysPk = "keys";
/** An expired key stays listed for a while, which explains the 401s of whoever still uses it. */
const keptAfterExpirySeconds = 30 * 24 * 60 * 60;

export async function putKey(ctx: Context, key: StoredKey): Promise<void> {
  const { id, ...fields } = key;
  const ttl = key.expiresAt === null ? undefined : Math.ceil(key.expiresAt / 1000) + keptAfterExpirySeconds;
  const written = await ctx.table.put({ pk: keysPk, sk: id, f: formats["API key"], ttl, ...fields }, itemIsNew);
  if (!written.applied) throw new Error(`Two keys drew the id ${id}`);
}

export async function findKey(ctx: Context, id: string): Promise<StoredKey | undefined> {
  const item = await ctx.table.get({ pk: keysPk, sk: id });
  return item && decodeKey(item);
}

export async function deleteKey(ctx: Context, id: string): Promise<void> {
  await ctx.table.delete({ pk: keysPk, sk: id });
}

export async function listKeys(ctx: Context, paging: Paging): Promise<{ keys: StoredKey[]; nextCursor?: string }> {
  const { items, nextCursor } = await queryPage(ctx.table, { pk: keysPk }, paging);
  return { keys: items.map(decodeKey), nextCursor };
}

function decodeKey(item: Item): StoredKey {
  const { name, hash, scopes, inUrl, createdAt, createdBy, expiresAt } = openItem<StoredKey>("API key", item);
  return { id: item.sk, name, hash, scopes, inUrl, createdAt, createdBy, expiresAt };
}
