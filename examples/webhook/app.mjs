import { fileURLToPath } from "node:url";
import { App, CfnOutput, Stack } from "aws-cdk-lib";
import { Code, Function as LambdaFunction, Runtime } from "aws-cdk-lib/aws-lambda";
import { Cairnlog } from "cairnlog/cdk";

const stack = new Stack(new App(), "Webhook");

const log = new Cairnlog(stack, "Log");
log.addTopic("payments");
log.addTopic("payments-dead");

const handler = new LambdaFunction(stack, "Handler", {
  runtime: Runtime.NODEJS_24_X,
  handler: "index.handler",
  code: Code.fromAsset(fileURLToPath(new URL("handler", import.meta.url))),
});
log.addConsumer(handler, { topics: ["payments"], group: "fulfilment", deadLetterTopic: "payments-dead" });

new CfnOutput(stack, "WebhookUrl", { value: `${log.url}/v1/topics/payments/raw?idempotencyHeader=X-Delivery-Id` });
