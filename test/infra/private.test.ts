import { Annotations, Match, Template } from "aws-cdk-lib/assertions";
import { expect, test, vi } from "vitest";
import { Cairnlog } from "../../infra/index.ts";
import { domainIn, vpcIn } from "../templates/layouts.ts";
import { deployedFunction, newHandler, newStack, resourcesOf, synthesize } from "./synth.ts";

// Slow, and done by test:templates.
vi.stubEnv("CDK_VALIDATION", "false");

const propertiesOf = (template, type) => resourcesOf(template, type).map(({ Properties }) => Properties);

test("iamOnly leaves no route that a key opens, on either front", () => {
  const template = synthesize({ iamOnly: true }, (log, stack) => {
    log.grantAdmin(newHandler(stack));
    expect(log.url).toBe(log.iamUrl);
  });
  expect(propertiesOf(template, "AWS::ApiGatewayV2::Route")).toMatchObject([{ AuthorizationType: "AWS_IAM" }]);
  expect(JSON.parse(propertiesOf(template, "Custom::CairnlogGrant")[0].Declaration).scopes).toEqual([
    { action: "admin", resource: "*" },
  ]);
  const urls = propertiesOf(synthesize({ iamOnly: true, front: "functionUrl" }), "AWS::Lambda::Url");
  expect(urls).toMatchObject([{ AuthType: "AWS_IAM" }]);
});

test("the domain, the VPC and reserved concurrency reach their resources", () => {
  const stack = newStack();
  const props = { domain: domainIn(stack, "log"), vpc: vpcIn(stack), controllerConcurrency: 8, pushConcurrency: 4 };
  const log = new Cairnlog(stack, "Log", props);
  const handler = newHandler(stack);
  log.addConsumer(handler, { topics: ["orders"], group: "g" });
  log.grantProduce(handler, "orders");
  const template = Template.fromStack(stack);

  expect(log.url).toBe("https://log.example.com");
  expect(propertiesOf(template, "AWS::ApiGatewayV2::ApiMapping")).toMatchObject([
    { ApiId: expect.stringMatching(/^<LogApi/) },
  ]);
  expect(propertiesOf(template, "AWS::Route53::RecordSet")).toMatchObject([{ Name: "log.example.com.", Type: "A" }]);
  const own = resourcesOf(template, "AWS::Lambda::Function").filter(({ id }) => id.startsWith("Log"));
  expect(own.map(({ Properties }) => Properties.VpcConfig?.SubnetIds.length)).toEqual(Array(9).fill(1));
  const reserved = (name) => deployedFunction(template, name).Properties.ReservedConcurrentExecutions;
  expect(["Controller", "Push", "Api"].map(reserved)).toEqual([8, 4, undefined]);
});

test("a topic that the app does not declare gets a warning with the nearest name", () => {
  const stack = newStack();
  const log = new Cairnlog(stack, "Log");
  const handler = newHandler(stack);
  log.addConsumer(handler, {
    topics: ["order"],
    group: "g",
    deadLetterTopic: "orders.ded",
    outputTopics: ["invoices"],
  });
  for (const name of ["invoice*", "*", "audit*"]) log.grantProduce(handler, name);
  log.grantConsume(handler, "Invoices");
  for (const name of ["orders", "orders.dead", "invoices", "audi"]) log.addTopic(name);

  const warnings = Annotations.fromStack(stack).findWarning("*", Match.stringLikeRegexp("does not declare"));
  expect(
    warnings.map(({ entry }) => /^(.*) names the topic "(.*?)".* nearest is "(.*?)"/.exec(entry.data).slice(1)),
  ).toEqual([
    ["The consumer g", "order", "orders"],
    ["The consumer g", "orders.ded", "orders.dead"],
    ["grantProduce", "audit*", "audi"],
    ["grantConsume", "Invoices", "invoices"],
  ]);
});

test.each([
  [{ front: "functionUrl", domain: {} }, "domain needs the HTTP API front"],
  [{ vpcSubnets: {} }, "vpcSubnets needs vpc"],
  [{ controllerConcurrency: 1 }, "controllerConcurrency must be a whole number of at least 2"],
  [{ iamOnly: true, corsOrigins: ["*"] }, "iamOnly leaves them no API"],
])("%j is refused", (props, message) => {
  expect(() => new Cairnlog(newStack(), "Log", props)).toThrow(message);
});
