import type { Context } from "../../ports/context.ts";
import { any, atMost, below, itemIsNew } from "../../ports/table.ts";
import type { Head } from "../../protocol/head.ts";
import { formats } from "../format.ts";

const keptSeconds = 60 * 60;

/** True for one caller in each lag time, so that a thousand stalled producers start one check and not a thousand. */
export async function claimLeaderCheck(ctx: Context, { id, leaderEpoch: epoch, settings }: Head): Promise<boolean> {
  const now = ctx.clock.now();
  const key = { pk: `leader-check#${id.topicId}#${id.partition}`, sk: "check" };
  const item = { ...key, f: formats["leader check"], epoch, until: now + settings.lagMsMax };
  const isFree = any(itemIsNew, atMost("until", now), below("epoch", epoch));
  return (await ctx.table.put({ ...item, ttl: Math.ceil(now / 1000) + keptSeconds }, isFree)).applied;
}
