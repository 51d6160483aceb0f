import { fileURLToPath } from "node:url";
import { App, Stack } from "aws-cdk-lib";
import { Code, Function as LambdaFunction, Runtime } from "aws-cdk-lib/aws-lambda";
import { Cairnlog } from "cairnlog/cdk";

const stack = new Stack(new App(), "Invoices");

const log = new Cairnlog(stack, "Log");
log.addTopic("orders", { partitions: 3 });
log.addTopic("invoices", { partitions: 3 });

const handler = new LambdaFunction(stack, "Handler", {
  runtime: Runtime.NODEJS_24_X,
  handler: "index.handler",
  code: Code.fromAsset(fileURLToPath(new URL("handler", import.meta.url))),
});
log.addConsumer(handler, { topics: ["orders"], group: "billing", outputTopics: ["invoices"] });
