import { type FollowerCall, serveFollowerCall } from "../../shared/aws/follower-wire.ts";
import { createCaches, objectCacheBytes } from "../../shared/store/caches.ts";
import { createContext, lambdaHandler } from "../lambda/context.ts";
import { readSettings } from "../lambda/settings.ts";
import { followerRole } from "./follower.ts";

const ctx = createContext(readSettings(), { caches: createCaches(objectCacheBytes.follower) });
const follower = followerRole(ctx);

export const handler = lambdaHandler(ctx, (call: FollowerCall) => serveFollowerCall(follower, call));
