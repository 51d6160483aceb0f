import { Template } from "aws-cdk-lib/assertions";
import { Key } from "aws-cdk-lib/aws-kms";
import { expect, test, vi } from "vitest";
import { Cairnlog } from "../../infra/index.ts";
import { deployedFunction, newHandler, newStack, resourcesOf } from "./synth.ts";

// Slow, and done by test:templates.
vi.stubEnv("CDK_VALIDATION", "false");

const keyArn = (id: string) => `arn:aws:kms:us-east-1:111111111111:key/${id}`;

function deployedWith(keyId?: string) {
  const stack = newStack();
  const encryptionKey = keyId && Key.fromKeyArn(stack, "Key", keyArn(keyId));
  const log = new Cairnlog(stack, "Log", { encryptionKey });
  const handler = newHandler(stack);
  log.addConsumer(handler, { topics: ["orders"], group: "billing" });
  log.grantProduce(handler, "orders");
  return Template.fromStack(stack);
}

const templates = { "no key": deployedWith(), "another key": deployedWith("other") };
const functions = ["Api", "IamApi", "Worker", "Follower1", "Controller", "Push", "Deploy"];

const matches = (pattern: string, text: string) =>
  new RegExp(`^${pattern.replace("<AWS::Partition>", "aws").replaceAll("*", ".*")}$`).test(text);

/** `service` is the one that calls KMS for the role, if any does. */
function mayUse(statements, action: string, key: string, service?: string): boolean {
  return statements.some(({ actions, resources, Condition }) => {
    const through = Condition?.StringLike?.["kms:ViaService"];
    const isThrough = !through || through.some((pattern) => matches(pattern, `${service}.us-east-1.amazonaws.com`));
    return actions.includes(action) && resources.some((pattern) => matches(pattern, key)) && isThrough;
  });
}

test.each(Object.keys(templates))("with %s, the stores can use an earlier or a coming key for every role", (name) => {
  for (const { statements } of functions.map((id) => deployedFunction(templates[name], id))) {
    for (const action of ["kms:Decrypt", "kms:GenerateDataKey"]) {
      const services = ["s3", "dynamodb", "sqs", "secretsmanager", "ssm", undefined];
      const allowed = services.filter((service) => mayUse(statements, action, keyArn("unnamed"), service));
      expect(allowed).toEqual(["s3", "dynamodb", "sqs", "secretsmanager"]);
    }
  }
});

test("a change of key replaces no store", () => {
  const types = ["AWS::DynamoDB::Table", "AWS::S3::Bucket", "AWS::SQS::Queue", "AWS::SecretsManager::Secret"];
  const [plain, encrypted] = Object.values(templates).map((one) => types.flatMap((type) => resourcesOf(one, type)));
  expect(encrypted.map(({ id }) => id)).toEqual(plain.map(({ id }) => id));
  for (const store of encrypted) expect(JSON.stringify(store)).toContain(keyArn("other"));
});
