import type { DynamoDBStreamEvent } from "aws-lambda";
import { onHeadChanges } from "../../engine/controller/stream.ts";
import { runTask } from "../../engine/controller/tasks.ts";
import { createContext, lambdaHandler } from "../../shared/lambda/context.ts";
import { connectPeers, ownFunctionName } from "../../shared/lambda/peers.ts";
import { readSettings } from "../../shared/lambda/settings.ts";
import { changesOf } from "../../shared/lambda/stream.ts";
import { createCaches, objectCacheBytes } from "../../shared/ports/caches.ts";
import type { Task } from "../../shared/ports/services.ts";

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
