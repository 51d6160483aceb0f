import { type Context, objectsOf } from "../../shared/ports/context.ts";
import type { CatchUpReply, Followers, StoreReply, StoreRequest } from "../../shared/ports/followers.ts";
import type { BrokerId, PartitionId } from "../../shared/protocol/head.ts";
import { attempt, StoreError } from "../../shared/store-error.ts";
import { type Deadline, timedOut } from "../../shared/waiting.ts";
import { catchUp } from "./catch-up.ts";

/** Writes only under the broker that a request names, and to the head. */
export function followerRole(ctx: Context): Followers {
  return { store: (request) => store(ctx, request), catchUp: (request) => catchUp(ctx, request) };
}

async function store(ctx: Context, { broker, key, bytes }: StoreRequest): Promise<StoreReply> {
  const error = await attempt(objectsOf(ctx, broker).put(key, bytes));
  if (error instanceof StoreError) return { kind: "storeFailed", failure: error.failure, reason: error.message };
  return { kind: "stored" };
}

/** The follower gets less time than its caller has, so that its answer is back in time. */
const followerShare = 0.9;

/**
 * Runs the follower in this process when its own function is throttled or fails: neither means that the broker's store
 * has failed.
 */
export async function askToCatchUp(
  ctx: Context,
  partition: PartitionId,
  broker: BrokerId,
  goal: "records" | "segments",
  deadline: Deadline,
): Promise<CatchUpReply> {
  const request = () => ({ broker, partition, goal, budgetMs: Math.floor(deadline.remainingMs * followerShare) });
  const remote = ctx.followers && (await deadline.race(attempt(ctx.followers.catchUp(request()))));
  const reply = remote === undefined || remote instanceof StoreError ? await catchUp(ctx, request()) : remote;
  return reply === timedOut ? { kind: "unfinished", reason: "the follower did not answer in time" } : reply;
}
