import type { Context } from "../../ports/context.ts";
import { any, equals, itemIsNew } from "../../ports/table.ts";
import { type Consumer, type PushConsumer, resolveConsumer } from "../../protocol/groups/consumer.ts";
import { checkFormat, formats } from "../format.ts";
import { checkNameAllowed, keyNameOf } from "./groups.ts";
import { queryAll } from "./paging.ts";

const consumersPk = "deploy#consumers";
const pageItemsMax = 1_000;

/** Refuses a group that another stack's consumer has, since each handler would get only some of the records. */
export async function putConsumer(ctx: Context, consumer: PushConsumer, owner: string): Promise<void> {
  await checkNameAllowed(ctx, consumer.group);
  const item = { pk: consumersPk, sk: keyNameOf(consumer.group), f: formats["push consumer"], owner, consumer };
  const written = await ctx.table.put(item, any(itemIsNew, equals("owner", owner)));
  if (written.applied) return;
  throw new Error(
    `The group ${consumer.group} already delivers for ${written.item?.owner}; remove that consumer first`,
  );
}

export async function removeConsumer(ctx: Context, { group }: PushConsumer, owner: string): Promise<void> {
  await ctx.table.delete({ pk: consumersPk, sk: keyNameOf(group) }, equals("owner", owner));
}

export async function readConsumers(ctx: Context): Promise<Consumer[]> {
  const consumers: Consumer[] = [];
  for await (const item of queryAll(ctx.table, { pk: consumersPk, limit: pageItemsMax })) {
    checkFormat("push consumer", item.f);
    consumers.push(resolveConsumer(item.consumer as PushConsumer));
  }
  return consumers;
}
