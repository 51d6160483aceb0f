import { loadConsole } from "../../console/assets/deployed.ts";
import { createSqsClient, SqsQueue } from "../../shared/aws/sqs.ts";
import { createContext, lambdaHandler } from "../../shared/lambda/context.ts";
import { connectPeers } from "../../shared/lambda/peers.ts";
import { bootstrapServersVariable, readSettings, required } from "../../shared/lambda/settings.ts";
import { createApp } from "./app.ts";
import { AdminKeys } from "./lambda/admin-keys.ts";
import { bodyWasDecoded, type HttpEvent, requestOf, resultOf } from "./lambda/http.ts";
import { secretReader } from "./lambda/secret.ts";
import { signedCallers } from "./lambda/signed-callers.ts";

const settings = readSettings();
const queue = new SqsQueue(createSqsClient(), required(settings.queueUrl, "a queue"));
const ctx = createContext(settings, { ...connectPeers(settings), queue });
const adminKeys = settings.adminKeySecret && new AdminKeys(secretReader(settings.adminKeySecret), ctx.clock);

const app = createApp<HttpEvent>(ctx, {
  access: adminKeys ? { kind: "keys", isAdminKey: (key) => adminKeys.accepts(key) } : signedCallers(ctx),
  corsOrigins: settings.corsOrigins,
  console: loadConsole,
  bootstrapServers: async () => process.env[bootstrapServersVariable],
  bodyWasDecoded,
  requestId: (_request, event) => event.requestContext.requestId,
});

export const handler = lambdaHandler(ctx, async (event: HttpEvent) =>
  resultOf(await app.fetch(requestOf(event), event)),
);
