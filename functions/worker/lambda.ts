import type { SQSBatchResponse, SQSEvent } from "aws-lambda";
import { deliverQueued } from "../../engine/leader/queue.ts";
import { createContext, lambdaHandler } from "../../shared/lambda/context.ts";
import { connectPeers } from "../../shared/lambda/peers.ts";
import { readSettings } from "../../shared/lambda/settings.ts";

const settings = readSettings();
const ctx = createContext(settings, connectPeers(settings));

/** The messages that it reports stay on the queue, and those of their partitions wait behind them. */
export const handler = lambdaHandler(ctx, async ({ Records }: SQSEvent): Promise<SQSBatchResponse> => {
  const messages = Records.map(({ messageId, body, attributes }) => ({
    messageId,
    body,
    group: attributes.MessageGroupId ?? "",
  }));
  const failed = [...(await deliverQueued(ctx, messages))];
  for (const [{ group }, { code, message }] of failed) {
    ctx.telemetry.log("warn", "A queued request failed", { group, code, cause: message });
  }
  return { batchItemFailures: failed.map(([{ messageId }]) => ({ itemIdentifier: messageId })) };
});
