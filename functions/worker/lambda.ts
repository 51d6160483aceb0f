import type { SQSEvent } from "aws-lambda";
import { createContext, lambdaHandler } from "../lambda/context.ts";
import { connectPeers } from "../lambda/peers.ts";
import { readSettings } from "../lambda/settings.ts";
import { deliverQueued } from "./worker.ts";

const settings = readSettings();
const ctx = createContext(settings, connectPeers(settings));

/** A failure leaves the message on the queue, and those of its partition wait behind it. */
export const handler = lambdaHandler(ctx, async ({ Records }: SQSEvent) => {
  for (const { body } of Records) await deliverQueued(ctx, body);
});
