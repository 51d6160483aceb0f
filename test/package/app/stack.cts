// What `cdk init` makes: TypeScript, compiled to CommonJS.
import { App, Stack } from "aws-cdk-lib";
import { Code, Function as LambdaFunction, Runtime } from "aws-cdk-lib/aws-lambda";
import { Cairnlog, type CairnlogProps } from "cairnlog/cdk";

const app = new App({ outdir: "user.out" });
const stack = new Stack(app, "User");
const props: CairnlogProps = { brokers: 3 };
const log = new Cairnlog(stack, "Log", props);
log.addTopic("orders", { partitions: 6, config: { "cleanup.policy": "compact" } });
const code = Code.fromInline("exports.handler = async () => {};");
log.grantProduce(
  new LambdaFunction(stack, "Shop", { runtime: Runtime.NODEJS_24_X, handler: "index.handler", code }),
  "orders",
);
app.synth();

// @ts-expect-error Unless the types were found, this would pass.
export const wrong: CairnlogProps = { front: "carrierPigeon" };
