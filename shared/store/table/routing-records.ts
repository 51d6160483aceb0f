import type { Context } from "../../ports/context.ts";
import { any, atMost, itemIsNew } from "../../ports/table.ts";
import { StoreError } from "../../store-error.ts";
import { retrying } from "../../waiting.ts";
import { formats, openItem } from "../format.ts";

/** What the first request with an idempotency key fixed, so that a retry is split over partitions in the same way. */
export type Pin = Readonly<{
  digest: string;
  partitionCount: number;
  /** Where its first record was sent. */
  partition: number;
}>;

/** Stores `wanted` unless the token has a pin from within the window. Returns the pin that holds. */
export async function pinRequest(ctx: Context, topicId: string, token: string, wanted: Pin): Promise<Pin> {
  const now = ctx.clock.now();
  const expiresAt = now + ctx.tuning.idempotenceWindowMs;
  // DynamoDB limits the writes under one partition key, so each pin has its own. Only its `ttl` removes it.
  const key = { pk: `pin#${topicId}#${token}`, sk: "pin" };
  const item = { ...key, f: formats["routing record"], ...wanted, expiresAt, ttl: Math.ceil(expiresAt / 1000) };
  // Safe to send again: a write that did land is then found as the pin that holds.
  const written = await retrying(ctx, () => ctx.table.put(item, any(itemIsNew, atMost("expiresAt", now))));
  if (!written.item) throw new StoreError("refused", "The idempotency key's item vanished as it was written");
  const { digest, partitionCount, partition } = openItem<Pin>("routing record", written.item);
  return { digest, partitionCount, partition };
}
