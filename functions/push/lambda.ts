import type { DynamoDBStreamEvent } from "aws-lambda";
import type { PushContext, PushTask } from "../../engine/push/ports.ts";
import { onTableChanges, runPushTask } from "../../engine/push/push.ts";
import { createLambdaClient } from "../../shared/aws/lambda.ts";
import { createHandlerClient, lambdaHandlers, lambdaPushTasks } from "../../shared/aws/push-lambda.ts";
import { createContext, lambdaHandler } from "../../shared/lambda/context.ts";
import { connectPeers, ownFunctionName } from "../../shared/lambda/peers.ts";
import { readSettings, required } from "../../shared/lambda/settings.ts";
import { changesOf } from "../../shared/lambda/stream.ts";
import { readConsumers } from "../../shared/store/table/consumers.ts";
import { eventBytesMax } from "./limits.ts";

const settings = readSettings();
const lambda = createLambdaClient();
const ctx = createContext(settings, connectPeers(settings, lambda));
const push: PushContext = {
  ...ctx,
  consumers: () => readConsumers(ctx),
  eventBytesMax,
  sourceArn: required(settings.tableArn, "the table's ARN"),
  handlers: lambdaHandlers(createHandlerClient()),
  pushTasks: lambdaPushTasks(lambda, ownFunctionName()),
};

export const handler = lambdaHandler(ctx, (event: DynamoDBStreamEvent | PushTask) =>
  "Records" in event ? onTableChanges(push, changesOf(event)) : runPushTask(push, event),
);
