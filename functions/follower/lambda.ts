import { followerRole } from "../../engine/follower/follower.ts";
import { type FollowerCall, serveFollowerCall } from "../../shared/aws/follower-wire.ts";
import { createContext, lambdaHandler } from "../../shared/lambda/context.ts";
import { readSettings } from "../../shared/lambda/settings.ts";
import { createCaches, objectCacheBytes } from "../../shared/ports/caches.ts";

const ctx = createContext(readSettings(), { caches: createCaches(objectCacheBytes.follower) });
const follower = followerRole(ctx);

export const handler = lambdaHandler(ctx, (call: FollowerCall) => serveFollowerCall(follower, call));
