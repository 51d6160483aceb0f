import { shortHash } from "../../hash.ts";
import type { Context } from "../../ports/context.ts";
import { all, any, atMost, below, equals, itemIsNew } from "../../ports/table.ts";
import type { PartitionId, PlacedEntry } from "../../protocol/head.ts";
import type { Appended } from "../../protocol/produce.ts";
import { formats, openItem } from "../format.ts";

/** Where a token went, kept for the idempotence window after its entry has left the tail. */
type TokenItem = Appended & Readonly<{ expiresAt: number }>;

/** 96 bits when hashed, 80 when drawn: no collision to expect in a day of any partition's appends. */
const tokenLength = 16;

export const tokenFor = (scope: string, key: string): string => shortHash(tokenLength, scope, "\0", key);

export const newToken = (ctx: Context): string => ctx.random.text(tokenLength);

export const tokensPk = (id: PartitionId): string => `tokens#${id.topicId}#${id.partition}`;

export async function putTokenRecord(ctx: Context, id: PartitionId, entry: PlacedEntry): Promise<void> {
  const { token, epoch, offset, count, digest } = entry;
  const expiresAt = entry.time + ctx.tuning.idempotenceWindowMs;
  const record: TokenItem = { epoch, offset, count, digest, expiresAt };
  // A stalled spill must not hide a later use of the token: the retry of an entry that was cut, or a new request.
  const notOverLaterUse = any(itemIsNew, below("epoch", epoch), all(equals("epoch", epoch), atMost("offset", offset)));
  const ttl = Math.ceil(expiresAt / 1000);
  await ctx.table.put({ pk: tokensPk(id), sk: token, f: formats.token, ttl, ...record }, notOverLaterUse);
}

export async function readTokenRecord(ctx: Context, id: PartitionId, token: string): Promise<Appended | undefined> {
  const item = await ctx.table.get({ pk: tokensPk(id), sk: token });
  const record = item && openItem<TokenItem>("token", item);
  return record && record.expiresAt > ctx.clock.now() ? record : undefined;
}
