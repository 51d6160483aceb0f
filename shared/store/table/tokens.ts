import { shortHash } from "../../hash.ts";
import type { Context } from "../../ports/context.ts";
import { all, any, atMost, below, equals, itemIsNew } from "../../ports/table.ts";
import type { PartitionId } from "../../protocol/head.ts";
import type { Appended, TokenUse } from "../../protocol/produce.ts";
import { retrying } from "../../retry.ts";
import { StoreError } from "../../store-error.ts";
import { formats, openItem } from "../format.ts";

/** Where a token went, kept for the idempotence window after its entry has left the tail. */
type TokenItem = Appended & Readonly<{ expiresAt: number }>;

/** 96 bits when hashed, 80 when drawn: no collision to expect in a day of any partition's appends. */
const tokenLength = 16;

export const tokenFor = (scope: string, key: string): string => shortHash(tokenLength, scope, "\0", key);

export const newToken = (ctx: Context): string => ctx.random.text(tokenLength);

export const tokensPk = (id: PartitionId): string => `tokens#${id.topicId}#${id.partition}`;

export async function putTokenRecord(ctx: Context, id: PartitionId, use: TokenUse): Promise<void> {
  const { token, epoch, offset, count, digest } = use;
  const expiresAt = use.time + ctx.tuning.idempotenceWindowMs;
  const record: TokenItem = { epoch, offset, count, digest, expiresAt };
  // A stalled spill must not hide a later use of the token: the retry of an entry that was truncated, or a new request.
  const notOverLaterUse = any(itemIsNew, below("epoch", epoch), all(equals("epoch", epoch), atMost("offset", offset)));
  const ttl = Math.ceil(expiresAt / 1000);
  await ctx.table.put({ pk: tokensPk(id), sk: token, f: formats.token, ttl, ...record }, notOverLaterUse);
}

export async function readTokenRecord(ctx: Context, id: PartitionId, token: string): Promise<Appended | undefined> {
  const item = await ctx.table.get({ pk: tokensPk(id), sk: token });
  const record = item && openItem<TokenItem>("token", item);
  return record && record.expiresAt > ctx.clock.now() ? record : undefined;
}

/** What the first request with an idempotency key fixed, so that a retry is split over partitions in the same way. */
export type RoutingRecord = Readonly<{
  digest: string;
  partitionCount: number;
  /** Where its first record was sent. */
  partition: number;
}>;

/** DynamoDB limits the writes under one partition key, so each routing record has its own. Only its `ttl` removes it. */
const routingKey = (topicId: string, token: string) => ({ pk: `pin#${topicId}#${token}`, sk: "pin" });

export async function findRouting(ctx: Context, topicId: string, token: string): Promise<RoutingRecord | undefined> {
  const item = await retrying(ctx, () => ctx.table.get(routingKey(topicId, token)));
  const record = item && openItem<RoutingRecord & Readonly<{ expiresAt: number }>>("routing record", item);
  return record && record.expiresAt > ctx.clock.now() ? record : undefined;
}

/** Stores `wanted` unless the token has a routing record from within the window. Returns the record that applies. */
export async function recordRouting(
  ctx: Context,
  topicId: string,
  token: string,
  wanted: RoutingRecord,
): Promise<RoutingRecord> {
  const now = ctx.clock.now();
  const expiresAt = now + ctx.tuning.idempotenceWindowMs;
  const key = routingKey(topicId, token);
  const item = { ...key, f: formats["routing record"], ...wanted, expiresAt, ttl: Math.ceil(expiresAt / 1000) };
  // Safe to send again: a write that did land is then found as the record that applies.
  const written = await retrying(ctx, () => ctx.table.put(item, any(itemIsNew, atMost("expiresAt", now))));
  if (!written.item) throw new StoreError("refused", "The idempotency key's item vanished as it was written");
  const { digest, partitionCount, partition } = openItem<RoutingRecord>("routing record", written.item);
  return { digest, partitionCount, partition };
}
