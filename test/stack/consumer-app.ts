import { fileURLToPath } from "node:url";
import { App, Duration, RemovalPolicy, Stack } from "aws-cdk-lib";
import { Code, Function as LambdaFunction, Runtime } from "aws-cdk-lib/aws-lambda";
import { buildSync } from "esbuild";
import { buildFunctions } from "../../infra/bundle/build.ts";
import { functionsDirectory } from "../../infra/function-code.ts";
import { Cairnlog } from "../../infra/index.ts";

await buildFunctions(functionsDirectory);

const app = new App();
const { later, ...props } = JSON.parse(app.node.getContext("props"));
const stack = new Stack(app, app.node.getContext("stackName"));
const log = new Cairnlog(stack, "Log", props);

log.addTopic("orders", later ? { partitions: 5 } : { partitions: 4, config: { "retention.ms": 3_600_000 } });
log.addTopic("receipts");
if (!later) {
  log.addTopic("poisoned");
  log.addTopic("scratch", { removalPolicy: RemovalPolicy.DESTROY });
}

const code = `${app.outdir}/handler`;
const entry = fileURLToPath(new URL("handler.ts", import.meta.url));
buildSync({ entryPoints: [entry], outfile: `${code}/index.mjs`, bundle: true, format: "esm", platform: "node" });
const handler = new LambdaFunction(stack, "Handler", {
  runtime: Runtime.NODEJS_24_X,
  handler: "index.handler",
  code: Code.fromAsset(code),
  timeout: Duration.seconds(60),
  environment: { IAM_URL: log.iamUrl },
});
log.grantProduce(handler, "receipts");
if (!later) {
  log.grantConsume(handler, "orders", "audit");
  const delivery = { batchSize: 500, retryAttempts: 1, deadLetterTopic: "poisoned" };
  log.addConsumer(handler, { topics: ["orders"], group: "billing", ...delivery });
}
