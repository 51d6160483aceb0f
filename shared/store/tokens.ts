import { shortHash } from "../hash.ts";
import type { Context } from "../ports/context.ts";
import { any, atMost, itemIsNew } from "../ports/table.ts";
import type { PartitionId, PlacedEntry } from "../protocol/head.ts";
import { formatVersion, openItem } from "./format.ts";

/** Where a token went, kept for the idempotence window after its entry has left the tail. */
export type TokenRecord = Pick<PlacedEntry, "epoch" | "offset" | "count" | "digest">;

type TokenItem = TokenRecord & Readonly<{ expiresAt: number }>;

/** 96 bits when hashed, 80 when drawn: no collision to expect in a day of any partition's appends. */
const tokenLength = 16;

export const tokenFor = (scope: string, key: string): string => shortHash(tokenLength, scope, "\0", key);

export const newToken = (ctx: Context): string => ctx.random.text(tokenLength);

export const tokensPk = (id: PartitionId): string => `tokens#${id.topicId}#${id.partition}`;

export async function putTokenRecord(ctx: Context, id: PartitionId, entry: PlacedEntry): Promise<void> {
  const { token, epoch, offset, count, digest } = entry;
  const expiresAt = entry.time + ctx.tuning.idempotenceWindowMs;
  const record: TokenItem = { epoch, offset, count, digest, expiresAt };
  // A stalled spill of an entry that was cut must not hide where its retry went.
  const notOverLaterEpoch = any(itemIsNew, atMost("epoch", epoch));
  const ttl = Math.ceil(expiresAt / 1000);
  await ctx.table.put({ pk: tokensPk(id), sk: token, f: formatVersion, ttl, ...record }, notOverLaterEpoch);
}

export async function readTokenRecord(ctx: Context, id: PartitionId, token: string): Promise<TokenRecord | undefined> {
  const item = await ctx.table.get({ pk: tokensPk(id), sk: token });
  const record = item && openItem<TokenItem>(item);
  return record && record.expiresAt > ctx.clock.now() ? record : undefined;
}
