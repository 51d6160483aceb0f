import type { DynamoDBStreamEvent } from "aws-lambda";
import { createLambdaClient } from "../../shared/aws/lambda.ts";
import { createHandlerClient, lambdaHandlers, lambdaPushTasks } from "../../shared/aws/push-lambda.ts";
import { readConsumers } from "../deploy/consumers.ts";
import { createContext, lambdaHandler } from "../lambda/context.ts";
import { connectPeers, ownFunctionName } from "../lambda/peers.ts";
import { readSettings, required } from "../lambda/settings.ts";
import { changesOf } from "../lambda/stream.ts";
import type { PushContext, PushTask } from "./ports.ts";
import { onTableChanges, runPushTask } from "./push.ts";

const settings = readSettings();
const lambda = createLambdaClient();
const ctx = createContext(settings, connectPeers(settings, lambda));
const push: PushContext = {
  ...ctx,
  consumers: () => readConsumers(ctx),
  sourceArn: required(settings.tableArn, "the table's ARN"),
  handlers: lambdaHandlers(createHandlerClient()),
  pushTasks: lambdaPushTasks(lambda, ownFunctionName()),
};

export const handler = lambdaHandler(ctx, (event: DynamoDBStreamEvent | PushTask) =>
  "Records" in event ? onTableChanges(push, changesOf(event)) : runPushTask(push, event),
);
