import type { SQSEvent } from "aws-lambda";
import { deliverQueued } from "../../engine/leader/queue.ts";
import { createContext, lambdaHandler } from "../../shared/lambda/context.ts";
import { connectPeers } from "../../shared/lambda/peers.ts";
import { readSettings } from "../../shared/lambda/settings.ts";

const settings = readSettings();
const ctx = createContext(settings, connectPeers(settings));

/** A failure leaves the message on the queue, and those of its partition wait behind it. */
export const handler = lambdaHandler(ctx, async ({ Records }: SQSEvent) => {
  for (const { body } of Records) await deliverQueued(ctx, body);
});
