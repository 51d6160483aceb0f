import { Stack } from "aws-cdk-lib";
import type { ITable } from "aws-cdk-lib/aws-dynamodb";
import { Policy, PolicyStatement, type Role } from "aws-cdk-lib/aws-iam";
import type { IKey } from "aws-cdk-lib/aws-kms";
import type { IFunction } from "aws-cdk-lib/aws-lambda";
import type { Construct } from "constructs";
import { tableSchema } from "../shared/aws/table-schema.ts";
import type { BrokerStorage } from "./brokers.ts";
import type { ObjectAction, RoleNeeds } from "./roles.ts";
import type { Stores } from "./stores.ts";

// CDK's own grants are wider than any role here needs, and several hold wildcard actions.

export function allow(role: Role, actions: readonly string[], resources: readonly string[], conditions?: object): void {
  if (resources.length === 0) return;
  role.addToPrincipalPolicy(
    new PolicyStatement({
      actions: [...actions],
      resources: [...new Set(resources)],
      conditions: conditions && { ...conditions },
    }),
  );
}

const storeServices = ["dynamodb", "s3", "s3express", "secretsmanager", "sqs"];

/**
 * Lets the stores use any key on the role's behalf, as AWS's managed keys allow. The role gains no call to KMS of its
 * own, and no other store. A grant by name cannot follow a change of key: CloudFormation updates the stores before the
 * policies, and old objects and messages stay under the key that they were written with, even after a rollback.
 */
function allowKeysThroughStores(role: Role): void {
  const everyKey = Stack.of(role).formatArn({ service: "kms", region: "*", account: "*", resource: "key/*" });
  allow(role, ["kms:Decrypt", "kms:GenerateDataKey"], [everyKey], {
    StringLike: { "kms:ViaService": storeServices.map((service) => `${service}.*.amazonaws.com`) },
  });
}

/** By name, which also reaches a key whose policy leaves nothing to IAM. */
export function allowKey(role: Role, key: IKey | undefined, use: "read" | "write"): void {
  key?.grant(role, "kms:Decrypt", ...(use === "write" ? ["kms:GenerateDataKey"] : []));
}

function allowTable(role: Role, table: ITable, needs: RoleNeeds): void {
  allow(
    role,
    needs.table.map((action) => `dynamodb:${action}`),
    [table.tableArn],
  );
  if (needs.readsIndex) allow(role, ["dynamodb:Query"], [`${table.tableArn}/index/${tableSchema.indexName}`]);
  allowKey(role, table.encryptionKey, "read");
}

export function allowObjects(role: Role, brokers: readonly BrokerStorage[], actions: readonly ObjectAction[]): void {
  const writes = actions.some((action) => action !== "GetObject");
  const standard = brokers.filter((broker) => !broker.express);
  const express = brokers.filter((broker) => broker.express);
  allow(
    role,
    actions.map((action) => `s3:${action}`),
    standard.map(({ bucketArn, location }) => `${bucketArn}/${location.prefix}*`),
  );
  // Without the right to list, S3 reports a missing object as forbidden, and it would never be repaired.
  if (actions.includes("GetObject"))
    allow(
      role,
      ["s3:ListBucket"],
      standard.map((broker) => broker.bucketArn),
    );
  allow(
    role,
    ["s3express:CreateSession"],
    express.map((broker) => broker.bucketArn),
    writes ? undefined : { StringEquals: { "s3express:SessionMode": "ReadOnly" } },
  );
  // A session on an encrypted directory bucket takes a data key even to read.
  for (const broker of brokers) allowKey(role, broker.encryptionKey, writes || broker.express ? "write" : "read");
}

/** What every role that reads or writes the log needs. */
export function allowStores(role: Role, { table, brokers }: Stores, needs: RoleNeeds): void {
  allowTable(role, table, needs);
  allowObjects(role, brokers, needs.objects);
  allowKeysThroughStores(role);
}

/** Lambda makes a function's network interfaces with its role. The function's own code may not. */
export function allowNetworkInterfaces(role: Role): void {
  const actions = [
    "CreateNetworkInterface",
    "DeleteNetworkInterface",
    "DescribeNetworkInterfaces",
    "DescribeSubnets",
    "AssignPrivateIpAddresses",
    "UnassignPrivateIpAddresses",
  ].map((action) => `ec2:${action}`);
  allow(role, actions, ["*"], { Null: { "lambda:SourceFunctionArn": "true" } });
}

export function allowInvoke(role: Role, functions: readonly IFunction[]): void {
  allow(
    role,
    ["lambda:InvokeFunction"],
    functions.map((target) => target.functionArn),
  );
}

/**
 * For a target that depends on the role, or lives in a stack that does. The role's default policy cannot name it, since
 * the role's function waits for that policy.
 */
export function allowInvokeLater(scope: Construct, id: string, role: Role, target: IFunction): Policy {
  const statement = new PolicyStatement({ actions: ["lambda:InvokeFunction"], resources: [target.functionArn] });
  return new Policy(scope, id, { roles: [role], statements: [statement] });
}
