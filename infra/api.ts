import type { Role } from "aws-cdk-lib/aws-iam";
import { type CfnSecret, Secret } from "aws-cdk-lib/aws-secretsmanager";
import type { Construct } from "constructs";
import type { Settings } from "../shared/lambda/settings.ts";
import { allow, allowKey } from "./access.ts";
import { createFront, type Entry } from "./front.ts";
import type { Options } from "./options.ts";
import type { Queues } from "./queues.ts";
import { type Deployment, RoleFunction } from "./role-function.ts";

export type Api = Entry & Readonly<{ handler: RoleFunction }>;

export function createAdminKey(scope: Construct, { encryptionKey, removalPolicy }: Options): Secret {
  return new Secret(scope, "AdminKey", {
    description: `The admin key of ${scope.node.path}`,
    generateSecretString: { passwordLength: 48, excludePunctuation: true },
    encryptionKey,
    removalPolicy,
  });
}

/** On AWS this equals `secretArn`, which MiniStack takes for the secret's name. */
export const arnOf = (secret: Secret): string => (secret.node.defaultChild as CfnSecret).attrId;

/** The api and leader roles behind a front: for keys when given the admin key, and otherwise for signed callers. */
export function createApi(
  scope: Construct,
  id: string,
  deployment: Deployment,
  queues: Queues,
  adminKey?: Secret,
): Api {
  const { options } = deployment;
  const handler = new RoleFunction(scope, id, "api", deployment, {
    settings: frontSettings(options, queues, adminKey),
    lambda: { reservedConcurrentExecutions: options.apiConcurrency },
  });
  allowFront(handler.role, queues, adminKey);
  return { ...createFront(handler, adminKey ? "keys" : "iam", options), handler };
}

/** What a process that takes requests is told, beside the stores. */
export function frontSettings({ corsOrigins }: Options, { requests }: Queues, adminKey?: Secret): Partial<Settings> {
  return { queueUrl: requests.queueUrl, ...(adminKey && { adminKeySecret: arnOf(adminKey), corsOrigins }) };
}

export function allowFront(role: Role, { requests }: Queues, adminKey?: Secret): void {
  allow(role, ["sqs:SendMessage"], [requests.queueArn]);
  allowKey(role, requests.encryptionMasterKey, "write");
  if (!adminKey) return;
  allow(role, ["secretsmanager:GetSecretValue"], [arnOf(adminKey)]);
  allowKey(role, adminKey.encryptionKey, "read");
}
