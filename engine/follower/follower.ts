import type { Context } from "../../shared/ports/context.ts";
import { objectsOf } from "../../shared/ports/context.ts";
import type { Followers, StoreReply, StoreRequest } from "../../shared/ports/followers.ts";
import { attempt, StoreError } from "../../shared/store-error.ts";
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
