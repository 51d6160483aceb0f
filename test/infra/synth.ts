import { App, Stack, type StackProps } from "aws-cdk-lib";
import { Template } from "aws-cdk-lib/assertions";
import { Code, Function as LambdaFunction, Runtime } from "aws-cdk-lib/aws-lambda";
import { buildFunctions } from "../../infra/bundle/build.ts";
import { functionsDirectory } from "../../infra/function-code.ts";
import { Cairnlog, type CairnlogProps } from "../../infra/index.ts";

await buildFunctions(functionsDirectory);

export const home = { account: "111111111111", region: "us-east-1" };

export function newStack(props: StackProps = {}, app = new App({ analyticsReporting: false })) {
  return new Stack(app, "Shop", props);
}

export function newHandler(stack: Stack, id = "Handler") {
  const code = Code.fromInline("exports.handler = async () => {}");
  return new LambdaFunction(stack, id, { runtime: Runtime.NODEJS_24_X, handler: "index.handler", code });
}

export function synthesize(props: CairnlogProps = {}, extend = (_log: Cairnlog, _stack: Stack) => {}) {
  const stack = newStack();
  extend(new Cairnlog(stack, "Log", props), stack);
  return Template.fromStack(stack);
}

/** A template's value with each reference written as `<LogicalId>` or `<LogicalId.Attribute>`. */
export function plain(value) {
  if (Array.isArray(value)) return value.map(plain);
  if (typeof value !== "object" || value === null) return value;
  if (value.Ref) return `<${value.Ref}>`;
  if (value["Fn::GetAtt"]) return `<${value["Fn::GetAtt"].join(".")}>`;
  if (value["Fn::Join"]) return plain(value["Fn::Join"][1]).join(value["Fn::Join"][0]);
  return Object.fromEntries(Object.entries(value).map(([name, inner]) => [name, plain(inner)]));
}

export function resourcesOf(template: Template, type: string) {
  return Object.entries(template.findResources(type)).map(([id, resource]) => ({ id, ...plain(resource) }));
}

function statementsOf(template: Template, roleArn: string) {
  return resourcesOf(template, "AWS::IAM::Policy")
    .filter(({ Properties }) => Properties.Roles.includes(roleArn.replace(".Arn", "")))
    .flatMap(({ Properties }) => Properties.PolicyDocument.Statement)
    .map(({ Action, Resource, Condition }) => ({ actions: [Action].flat(), resources: [Resource].flat(), Condition }));
}

/** What the function `Log/<name>` is told, and what its role may do. `Gateway` names the gateway's task. */
export function deployedFunction(template: Template, name: string) {
  if (name === "Gateway") return deployedTask(template);
  const found = resourcesOf(template, "AWS::Lambda::Function").find(({ id }) => id.startsWith(`Log${name}Function`));
  const { Role, Environment } = found.Properties;
  const statements = statementsOf(template, Role);
  return { ...found, settings: JSON.parse(Environment.Variables.CAIRNLOG_SETTINGS), statements };
}

export function deployedTask(template: Template) {
  const [task] = resourcesOf(template, "AWS::ECS::TaskDefinition");
  const [container] = task.Properties.ContainerDefinitions;
  const variables = Object.fromEntries(container.Environment.map(({ Name, Value }) => [Name, JSON.parse(Value)]));
  const statements = statementsOf(template, task.Properties.TaskRoleArn);
  return { ...task, container, settings: variables.CAIRNLOG_SETTINGS, gateway: variables.CAIRNLOG_GATEWAY, statements };
}
