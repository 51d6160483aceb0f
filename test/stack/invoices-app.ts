import { App, Duration, Stack } from "aws-cdk-lib";
import { Code, Function as LambdaFunction, Runtime } from "aws-cdk-lib/aws-lambda";
import { buildFunctions } from "../../infra/bundle/build.ts";
import { functionsDirectory } from "../../infra/function-code.ts";
import { Cairnlog } from "../../infra/index.ts";
import { exampleHandler } from "../transactions/invoices.ts";

await buildFunctions(functionsDirectory);

const app = new App();
const stack = new Stack(app, app.node.getContext("stackName"));
const log = new Cairnlog(stack, "Log", JSON.parse(app.node.getContext("props")));

log.addTopic("orders", { partitions: 3 });
log.addTopic("invoices", { partitions: 3 });
const handler = new LambdaFunction(stack, "Handler", {
  runtime: Runtime.NODEJS_24_X,
  handler: "index.handler",
  code: Code.fromAsset(exampleHandler),
  timeout: Duration.seconds(10),
});
log.addConsumer(handler, { topics: ["orders"], group: "pushed", outputTopics: ["invoices"], batchSize: 50 });
