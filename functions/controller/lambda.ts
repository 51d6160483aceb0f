import type { DynamoDBStreamEvent } from "aws-lambda";
import type { Task } from "../../shared/ports/tasks.ts";
import { createCaches, objectCacheBytes } from "../../shared/store/caches.ts";
import { createContext, lambdaHandler } from "../lambda/context.ts";
import { connectPeers, ownFunctionName } from "../lambda/peers.ts";
import { readSettings } from "../lambda/settings.ts";
import { changesOf } from "../lambda/stream.ts";
import { onHeadChanges } from "./stream.ts";
import { runTask } from "./tasks.ts";

/** Other partitions' changes wait behind a batch, so it gets little more than the default lag time. */
const streamBudgetMs = 20_000;

const settings = readSettings();
const ctx = createContext(settings, {
  ...connectPeers({ ...settings, controller: ownFunctionName() }),
  caches: createCaches(objectCacheBytes.controller),
});

export const handler = lambdaHandler(ctx, (event: DynamoDBStreamEvent | Task) =>
  "Records" in event ? onHeadChanges(ctx, changesOf(event), streamBudgetMs) : runTask(ctx, event),
);
