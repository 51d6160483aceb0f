import { CfnOutput, Stack } from "aws-cdk-lib";
import type { Construct } from "constructs";

/** The construct ids from below the stack down to `log`. */
export function pathInStack(log: Construct): string[] {
  const { scopes } = log.node;
  return scopes.slice(scopes.indexOf(Stack.of(log)) + 1).map((scope) => scope.node.id);
}

/** Named without CDK's hash, as in `LogCairnlogUrl`, so that people and the CLI can find it. */
export function addOutput(log: Construct, name: string, value: string): void {
  const prefix = pathInStack(log)
    .join("")
    .replace(/[^A-Za-z0-9]/g, "");
  new CfnOutput(log, `${name}Output`, { value }).overrideLogicalId(`${prefix}Cairnlog${name}`);
}
