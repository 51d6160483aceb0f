// The app that cdk.json runs: one log in one stack. docs/deploying.md lists the context values.
import { App, Stack } from "aws-cdk-lib";
import { buildFunctions } from "./bundle/build.ts";
import { functionsDirectory } from "./function-code.ts";
import { Cairnlog, type CairnlogProps } from "./index.ts";

await buildFunctions(functionsDirectory);

const app = new App();
const props: string | CairnlogProps = app.node.tryGetContext("props") ?? {};
const stack = new Stack(app, app.node.tryGetContext("stackName") ?? "Cairnlog");
new Cairnlog(stack, "Log", typeof props === "string" ? JSON.parse(props) : props);
